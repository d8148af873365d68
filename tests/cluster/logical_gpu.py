"""Runs in each Ray worker of a GPU host: the CPU stands in for the card, and trials wait before each step.

They note their arrival in ~/arrivals, and go on while ~/permits has a number as high as that file's lines.
So a fault meets them in mid-run on a machine of any speed.
"""

import time
from pathlib import Path


def install():
    from tests.tuning.injected import pretend_gpus_work
    from tuning.worker.trial import TrialWorker

    pretend_gpus_work()
    step, arrivals, permits = TrialWorker.step, Path.home() / "arrivals", Path.home() / "permits"

    def step_when_permitted(worker):
        with arrivals.open("a") as file:
            print(worker._trial.number, len(worker._trial.steps), file=file)
        while len(arrivals.read_text().splitlines()) > int(permits.read_text() or 0):
            time.sleep(0.1)
        return step(worker)

    TrialWorker.step = step_when_permitted
