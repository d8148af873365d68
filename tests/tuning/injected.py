"""`tuning/search.py`, but its real trials suffer the faults that $FAULTS names by trial number.

Its classes live in `__main__`, so Ray ships them to the workers by value.
"""

import json
import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import ray
import torch

from tuning.cli import main
from tuning.driver import label_words
from tuning.worker.workload import Run, Workload

FAULTS = json.loads(os.environ["FAULTS"])


@dataclass(frozen=True)
class FaultyRun(Run):
    number: int

    def step(self):
        self._note()
        events, episodes = Path(FAULTS["events"]), self.trainer.episodes
        # Trials wait here for the test, so that a fault meets them in mid-run on a machine of any speed.
        while episodes >= FAULTS.get("hold_at", float("inf")) and not events.with_suffix(".go").exists():
            time.sleep(0.05)
        fault = FAULTS.get(str(self.number), FAULTS.get("all"))
        died = events.with_suffix(f".died-{self.number}")
        if fault == "raise":
            raise ZeroDivisionError("a bug in the model")
        if fault == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if fault == "nan":
            next(self.trainer.detector.head.parameters()).data.fill_(torch.nan)
        if fault == "die" or (fault == "die once" and episodes and not died.exists()):
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().step()

    def _note(self):
        event = {
            "trial": self.number,
            "episodes": self.trainer.episodes,
            "pid": os.getpid(),
            "node": os.environ.get("NODE_NAME"),
            "gpus": ray.get_gpu_ids(),
            "memory": psutil.Process().memory_info().rss,
        }
        with Path(FAULTS["events"]).open("a") as events:
            events.write(json.dumps(event) + "\n")


class FaultyWorkload(Workload):
    def start(self, trial, folder):
        return FaultyRun(self, super().start(trial, folder).trainer, trial.number)


if __name__ == "__main__":
    assert label_words.Workload is Workload
    label_words.Workload = FaultyWorkload
    main(["search", *sys.argv[1:]])
