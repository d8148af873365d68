"""What the driver costs per result, with the real Ray Tune, record and mirror, and an instant trial.

python -m benchmarks.scale [--trials 100 1000] [--json]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from vhaf.training.steps import Step

_SETTINGS = ("m=0", "max_steps=9", "reduction=3", "cpus_per_trial=1", "concurrent_trials=2")


@dataclass
class _StandInRun:
    number: int
    steps: int
    episodes_per_step: int

    def step(self) -> Step:
        self.steps += 1
        auc = np.random.default_rng(self.number).uniform(0.8, 0.99) - 0.1 / self.steps
        figures = {"val_auc": auc, "val_auc_margin": 0, "val_f1": auc, "val_f1_margin": 0}
        return Step(episodes=self.steps * self.episodes_per_step, train_loss=1 - auc, seconds=0, **figures)

    def write_checkpoint(self, folder: Any, name: str, step: Step | None = None) -> None:
        folder.write(name, bytes(1000))

    write_resume_state = write_checkpoint


class _StandInWorkload:
    hardware = "none"

    def __init__(self, study: Any, *unused: Any) -> None:
        self.study = study

    def start(self, trial: Any, folder: Any) -> _StandInRun:
        return _StandInRun(trial.number, len(trial.steps), self.study.asha.episodes_per_step)

    def check_health(self) -> None:
        pass


def _launch(folder: Path, trials: int, report: Path) -> None:
    """One launch, timed from the opening of the record until MLflow has all of it."""
    from tuning.cli import main
    from tuning.driver import label_words
    from tuning.driver import search as driver
    from tuning.record import opening
    from tuning.record.folder import Folder
    from tuning.record.record import Record

    started: list[float] = []

    def open_and_start_clocks(*arguments: Any, original: Any = opening.open_or_create) -> Record:
        started.extend((time.time(), time.process_time()))
        return original(*arguments)

    arguments = ["search", "quick", f"--trials={trials}", f"--out={folder}"]
    with (
        patch.object(opening, "open_or_create", open_and_start_clocks),
        patch.object(label_words, "Workload", _StandInWorkload),
        patch.multiple(driver, challenge=lambda *unused: None, crown=lambda *unused: None),
    ):
        try:
            main([*arguments, *(f"--set={setting}" for setting in _SETTINGS)])
        except SystemExit as end:
            if end.code:
                raise
    wall, cpu = time.time() - started[0], time.process_time() - started[1]
    record = Record.open(Folder.at(folder))
    if len(record.links.trial_runs) != trials:
        raise SystemExit(f"MLflow has {len(record.links.trial_runs)} of {trials} trials")
    figures = {
        "results": sum(len(trial.steps) for trial in record.trials),
        "seconds": wall,
        "driver_cpu_seconds": cpu,
        "driver_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "seconds_to_last_trial": record.trials[-1].steps[0].at / 1000 - started[0],
    }
    report.write_text(json.dumps(figures))


def _measure(trials: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="vhaf-scale-") as scratch:
        environment = os.environ | {"VHAF_HOME": scratch, "RAY_ADDRESS": "local", "MLFLOW_TRACKING_URI": ""}
        report = Path(scratch, "report.json")

        def launch(count: int) -> dict[str, float]:
            command = ["-m", "benchmarks.scale", "--launch", f"{scratch}/search", str(count), str(report)]
            subprocess.run([sys.executable, *command], env=environment, stdout=subprocess.DEVNULL, check=True)
            return json.loads(report.read_text())

        figures, resumed = launch(trials), launch(trials + 1)
    del figures["seconds_to_last_trial"]
    return {
        "trials": trials,
        **figures,
        "driver_cpu_ms_per_result": 1000 * figures["driver_cpu_seconds"] / figures["results"],
        "wall_ms_per_result": 1000 * figures["seconds"] / figures["results"],
        "seconds_to_resume": resumed["seconds_to_last_trial"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--launch", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.launch:
        folder, trials, report = options.launch
        _launch(Path(folder), int(trials), Path(report))
        return
    rows = [_measure(trials) for trials in options.trials]
    if options.json:
        print(json.dumps(rows))
        return
    for name, first in rows[0].items():
        cells = "".join(f"{row[name]:10,.1f}" for row in rows)
        print(f"{name:26}{cells}{rows[-1][name] / first:8.1f}×")


if __name__ == "__main__":
    main()
