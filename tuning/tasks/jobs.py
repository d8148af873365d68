"""Model work outside the trials: the untrained encoder, scoring, and the winner's folder."""

import gc
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuning.record.contents import model_files
from tuning.record.entries import RecordedStep, Search, Trial, now
from tuning.record.folder import Folder
from tuning.record.record import BEST
from tuning.record.weights import best_checkpoint, write_weights
from tuning.tasks.task import Shipped, Task
from tuning.worker.worker import Weights, Worker
from vhaf.compute import memory
from vhaf.compute.hardware import PIECE_TOKENS
from vhaf.encoder.cache import EncoderCache
from vhaf.prediction.manifest import MANIFEST
from vhaf.storage import hash_json

Job = Callable[[Trial, Worker], Any]


def run_job(job: Job, trial: Trial, worker: Worker) -> Any:
    """In smaller pieces, if memory runs out."""
    while True:
        try:
            cache = EncoderCache(0 if trial.ran_out else worker.resources.cache_gb)
            return job(trial, replace(worker, cache=cache))
        except (MemoryError, RuntimeError) as error:
            if not memory.has_run_out(error) or trial.ran_out >= len(PIECE_TOKENS):
                raise
        trial = trial.but(ran_out=trial.ran_out + 1)
        gc.collect()


def on_checkpoint(work: Callable[[Trial, Weights, Worker], Any], trial: Trial, worker: Worker) -> Any:
    return work(trial, best_checkpoint(worker.search_folder, trial), worker)


def score_untrained(task: Task, trial: Trial, worker: Worker) -> Trial:
    training, name = task.training, f"untrained-{hash_json(trial.params)[:12]}.safetensors"
    step = training.step(trainer := training.trainer(trial, worker), 0)
    write_weights(worker.search_folder, name, trainer.checkpoint(step))
    recorded = RecordedStep(**step.model_dump(), at=now(), checkpoint=name)
    return trial.but(state="finished", steps=[recorded], ended=now())


def ship(task: Task, search: Search, trial: Trial, worker: Worker) -> Shipped:
    folder = worker.search_folder
    with tempfile.TemporaryDirectory(prefix="vhaf-best-") as scratch:
        shipped = task.ship(search, trial, best_checkpoint(folder, trial), worker, Path(scratch, BEST))
        _replace(folder / BEST, Path(scratch, BEST))
    return shipped


def _replace(best: Folder, model: Path) -> None:
    """The manifest goes first and comes last, so that a mixture of two models never loads."""
    old, new = model_files(best), model_files(Folder.at(model))
    for name in [MANIFEST, *(set(old) - set(new))]:
        best.delete(name)
    for name in new:
        best.upload(model / name, name)
