"""Model work outside the trials: the untrained encoder, scoring, averaging, and the winner's folder."""

import gc
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuning.record.contents import download_model, model_files
from tuning.record.entries import RecordedStep, Search, Trial, now
from tuning.record.folder import Folder
from tuning.record.record import BEST, trial_folder
from tuning.record.weights import best_checkpoint, write_weights
from tuning.tasks.task import Figures, Shipped, Task, Weights, provenance_of
from tuning.worker.worker import Worker
from vhaf.compute import memory
from vhaf.compute.hardware import PIECE_TOKENS
from vhaf.encoder.cache import EncoderCache
from vhaf.errors import VhafError
from vhaf.metrics.estimates import Evaluation
from vhaf.prediction.decider import PARTNER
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


def score(
    measure: Callable[[Trial, Weights, Worker], Evaluation], folder: Folder, trial: Trial, worker: Worker
) -> Evaluation:
    return measure(trial, best_checkpoint(folder, trial), worker)


def average(task: Task, folder: Folder, runs: Sequence[Trial], trial: Trial, worker: Worker) -> Trial:
    """`trial` gets the mean of the `runs`' encoders, and the first one's head."""
    weights, figures = task.average(trial, [best_checkpoint(folder, run) for run in runs], worker)
    name = f"checkpoint-{uuid.uuid4().hex}.safetensors"
    write_weights(trial_folder(folder, trial.number), name, weights)
    step = runs[0].best.model_copy(
        update=figures | {"checkpoint": name, "thresholds": [], "seconds": 0, "at": now()}
    )
    return trial.but(state="finished", steps=[step], ended=now())


def score_untrained(task: Task, folder: Folder, trial: Trial, worker: Worker) -> Trial:
    trainer = task.training.trainer(trial, worker)
    step = task.training.step(trainer, 0)
    write_weights(
        folder, name := f"untrained-{hash_json(trial.params)[:12]}.safetensors", trainer.checkpoint(step)
    )
    recorded = RecordedStep(**step.model_dump(), at=now(), checkpoint=name)
    return trial.but(state="finished", steps=[recorded], ended=now())


def test(task: Task, folder: Folder, trial: Trial, worker: Worker) -> tuple[Figures, float | None]:
    """Of the untrained encoder, also what it has gained from the second half of the labels."""
    gain = task.gain_from_labels(trial, worker) if trial.role == "untrained" else None
    return task.test(trial, best_checkpoint(folder, trial), worker), gain


def ship(
    task: Task, folder: Folder, search: Search, partner: Trial | None, trial: Trial, worker: Worker
) -> Shipped:
    with tempfile.TemporaryDirectory(prefix="vhaf-best-") as scratch:
        beside = Path(scratch, PARTNER) if partner else None
        if partner and beside:
            about = provenance_of(search, partner, {})
            task.export(partner, best_checkpoint(folder, partner), about, worker, beside, task.validation())
        shipped = task.ship(
            search, trial, best_checkpoint(folder, trial), worker, Path(scratch, BEST), beside
        )
        if search.earlier and shipped.refitted_rows:
            shipped = replace(shipped, over_earlier=_over_earlier(task, Path(scratch, BEST), search.earlier))
        _replace(folder / BEST, Path(scratch, BEST))
    return shipped


def _over_earlier(task: Task, model: Path, earlier: str) -> Figures:
    """Nothing if that search's winner is gone, or knows no classes: this one must not be lost for that."""
    with suppress(VhafError):
        download_model(Folder.at(earlier) / BEST, copy := model.with_name("earlier"))
        return task.gain_over(model, copy)
    return {}


def _replace(best: Folder, model: Path) -> None:
    """The manifest goes first and comes last, so that a mixture of two models never loads."""
    old, new = model_files(best), model_files(Folder.at(model))
    for name in [MANIFEST, *(set(old) - set(new))]:
        best.delete(name)
    for name in new:
        best.upload(model / name, name)
