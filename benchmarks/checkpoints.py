"""What checkpoints cost a search of the default GPU study, whose steps are stand-ins.

    python benchmarks/checkpoints.py waiting [--out BUCKET] [--json]   # the largest weights, steps of 10 s
    python benchmarks/checkpoints.py stored [--out BUCKET] [--json]    # the whole study, 1/1000 the size

The search, its record, the storage and MLflow's embedded store are real.
"""

import argparse
import json
import os
import sys
import tempfile
import threading
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import torch
from stand_in_trials import Tensors, search_with_stand_ins

from tuning.record.entries import Trial
from tuning.record.folder import Folder, StorageError
from tuning.record.record import Record
from tuning.tasks.task import Training
from tuning.worker.worker import Worker
from vhaf.models.config import BERT_BASE
from vhaf.training.steps import Step

_SHRINKING = 1000
_MADE: list[Tensors] = []
_ON_THE_CPU = ["data=sample", f"encoder={BERT_BASE}", "m=0", "gpus_per_trial=0", "cpus_per_trial=1"]
_LARGEST = ["frozen_layers=0", "averaging=800", "model=vhaf", "d3=2048", "concurrent_trials=1"]
_FIGURES: dict[str, Any] = dict.fromkeys(["val_auc", "val_auc_margin", "val_f1", "val_f1_margin"], 0)
_UNSCORED = Step(episodes=0, train_loss=0, seconds=0, thresholds=[{"val_f1": 0}], **_FIGURES)


def _real_tensors(training: Training, trial: Trial, worker: Worker) -> Tensors:
    """Made once for each worker, since a trial's start is not what is measured."""
    if not _MADE:
        trainer = training.trainer(trial, worker)
        trainer.train(1)  # for the optimiser's moments
        _MADE.append((trainer.checkpoint(_UNSCORED), trainer.state()))
    return _MADE[0]


def _shrunken_tensors(training: Training, trial: Trial, worker: Worker) -> Tensors:
    count = sum(each.numel() for each in training.trainer(trial, worker).checkpoint(_UNSCORED).values())
    copies = 3 + bool(trial.params["averaging"])
    return {"all": torch.zeros(count // _SHRINKING)}, {"all": torch.zeros(copies * count // _SHRINKING)}


def _waiting(folder: Folder, flags: list[str], step_seconds: float) -> dict[str, float]:
    """All the time between the first step's end and the last one's, but the steps' own, counts as waiting."""
    search_with_stand_ins(flags, _real_tensors, step_seconds)
    trials = Record.open(folder).trials
    steps = sorted((step for trial in trials for step in trial.steps), key=lambda step: step.at)
    sizes = [size for name, size in folder.files().items() if "checkpoint-" in name]
    seconds = (steps[-1].at - steps[0].at) / 1000
    return {
        "steps": len(steps),
        "checkpoint_mb": max(sizes) / 1e6,
        "waiting_share": 1 - (len(steps) - 1) * step_seconds / seconds,
        "between_steps_share": 1 - sum(step.seconds for step in steps[1:]) / seconds,
    }


def _stored(folder: Folder, flags: list[str], home: Path) -> dict[str, float]:
    def gigabytes(files: dict[str, int], kind: str) -> float:
        return sum(size for name, size in files.items() if kind in name) * _SHRINKING / 1e9

    largest_state, ended = 0.0, threading.Event()

    def watch() -> None:
        nonlocal largest_state
        while not ended.wait(0.5):
            with suppress(StorageError):
                states = [size for name, size in folder.files().items() if "resume-" in name]
                largest_state = max(largest_state, max(states, default=0) * _SHRINKING / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    search_with_stand_ins(flags, _shrunken_tensors)
    ended.set()
    copies = [path.stat() for path in home.glob("mlflow/**/checkpoint-*.safetensors")]
    in_folder = gigabytes(folder.files(), ".safetensors")
    in_mlflow = sum(copy.st_size for copy in copies if copy.st_nlink == 1) * _SHRINKING / 1e9
    return {
        "runs": len(Record.open(folder).trials),
        "checkpoints_in_mlflow": len(copies),
        "folder_gb": in_folder,
        "mlflow_gb": in_mlflow,
        "stored_gb": in_folder + in_mlflow,
        "largest_resume_state_gb": largest_state,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["waiting", "stored"])
    parser.add_argument("--out", help="a new folder or bucket; default: a temporary folder beside MLflow's")
    parser.add_argument("--step-seconds", type=float, default=10)
    parser.add_argument("--set", action="append", default=[], help="as for vhaf search")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="vhaf-checkpoints-") as home, redirect_stdout(sys.stderr):
        os.environ.update(VHAF_HOME=home, RAY_ADDRESS="local", MLFLOW_TRACKING_URI="")
        out = options.out or f"{home}/search"
        own = ["concurrent_trials=2"]
        if options.measure == "waiting":
            # Short trials, and a state saved five times as often as usual, so that a few minutes show all.
            own = [*_LARGEST, "trials=4", "max_steps=7", "save_every=1m", "top=0", "reference=false"]
        flags = ["fewasp", f"--out={out}", *(f"--set={each}" for each in (*_ON_THE_CPU, *own, *options.set))]
        if options.measure == "waiting":
            figures = _waiting(Folder.at(out), flags, options.step_seconds)
        else:
            figures = _stored(Folder.at(out), flags, Path(home))
    print(
        json.dumps(figures)
        if options.json
        else "\n".join(f"{name:26}{value:10.3f}" for name, value in figures.items())
    )


if __name__ == "__main__":
    main()
