"""`tuning/search.py`, but its real trials suffer the faults that $FAULTS names by trial number.

What is defined here lives in `__main__`, so Ray ships it to the workers by value.
"""

import json
import os
import signal
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import ray
import torch
from ray import tune

from tuning.cli import main

FAULTS = json.loads(os.environ["FAULTS"])
EVENTS = Path(FAULTS["events"])


@dataclass(frozen=True)
class FaultyTraining:
    real: object

    @property
    def study(self):
        return self.real.study

    def trainer(self, trial, worker):
        trainer = self.real.trainer(trial, worker)
        trainer.trial = trial
        return trainer

    def step(self, trainer, episodes):
        note(trainer)
        # Trials wait here for the test, so that a fault meets them in mid-run on a machine of any speed.
        while (
            trainer.episodes >= FAULTS.get("hold_at", float("inf")) and not EVENTS.with_suffix(".go").exists()
        ):
            time.sleep(0.05)
        strike(FAULTS.get(str(trainer.trial.number), FAULTS.get("all")), trainer)
        return self.real.step(trainer, episodes)


def gpu_share():
    held = ray.get_runtime_context().get_assigned_resources()
    return max((amount for name, amount in held.items() if name.startswith("GPU")), default=0)


def is_first_time(trainer):
    struck = EVENTS.with_suffix(f".struck-{trainer.trial.number}")
    is_first = not struck.exists()
    struck.touch()
    return is_first


def strike(fault, trainer):
    from tuning.worker import saving
    from vhaf.compute import gpu

    ran_out = trainer.trial.ran_out
    if FAULTS.get("gpus") and gpu.is_broken():
        raise RuntimeError("CUDA error: left by an earlier trial")
    if fault == "raise":
        raise ZeroDivisionError("a bug in the model")
    if fault == "memory" or (fault == "memory once" and trainer.episodes and not ran_out):
        torch.empty(2**60, dtype=torch.uint8)
    if fault == "whole gpu" and gpu_share() < 1:
        raise torch.OutOfMemoryError("CUDA out of memory")
    if fault == "fills the node" and not ran_out:
        trainer.ballast = torch.ones(FAULTS["ballast"], dtype=torch.uint8)
        time.sleep(60)
    if fault == "cuda error":
        gpu.is_broken = lambda: True
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
    if fault == "nan":
        next(trainer.detector.head.parameters()).data.fill_(torch.nan)
    if fault == "die" or (fault == "die once" and trainer.episodes == 4 and is_first_time(trainer)):
        time.sleep(1)  # for the record to take the steps so far
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "loses its files" and is_first_time(trainer):
        real, lost = saving.write_weights, f"{trainer.trial.number:04d}"
        saving.write_weights = lambda folder, *rest: folder.name == lost or real(folder, *rest)


def note(trainer):
    event = {
        "trial": trainer.trial.number,
        "episodes": trainer.episodes,
        "pid": os.getpid(),
        "node": os.environ.get("NODE_NAME"),
        "gpus": ray.get_gpu_ids(),
        "share": gpu_share(),
        "pieces": trainer.detector.hardware.piece_tokens,
        "memory": psutil.Process().memory_info().rss,
    }
    with EVENTS.open("a") as events:
        events.write(json.dumps(event) + "\n")


def pretend_gpus_work():
    """In each worker: a declared GPU is the CPU, with the memory and the peak that the test names."""
    from vhaf.compute import gpu, hardware, memory

    gpu.problem, gpu.is_broken = lambda: None, lambda: False
    hardware.Hardware.granted_gpu = partial(hardware.Hardware.detect, allow_gpu=False)
    memory.total_bytes, memory.peak_bytes = (lambda _, size=size: size for size in FAULTS["gpus"])


if __name__ == "__main__":
    with_parameters = tune.with_parameters
    tune.with_parameters = lambda trainable, training, **rest: with_parameters(
        trainable, training=FaultyTraining(training), **rest
    )
    if FAULTS.get("gpus"):
        ray.init = partial(ray.init, runtime_env={"worker_process_setup_hook": pretend_gpus_work})
    main(["search", *sys.argv[1:]])
