"""Evidence on every labelled row, each time from a model that did not train on it."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import EpisodeShape
from vhaf.data.rows import Rows
from vhaf.data.stratify import stratified
from vhaf.models.config import NO_MLM
from vhaf.models.detector import Detector
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.prediction.model_folder import load_model
from vhaf.training.own_classes import evidence_of, start

_MOST_LEFT_OUT = 1 / 3  # of the rows, by one model


def folds_to_train(fitted: Fitted, rows: Rows) -> list[np.ndarray]:
    """Each [R]. Together, the rows that it has trained on and never left out.

    Those are rows that only train, those of a single training split, and those of a fold that never ran.
    """
    is_due_R = rows.with_twins(np.isin(rows.keys_R, fitted.seen.keys_R)) & ~_is_stored(fitted, rows)
    if not (count := math.ceil(is_due_R.mean() / _MOST_LEFT_OUT)):
        return []
    fold_R = np.full(len(rows), -1)
    fold_R[is_due_R] = stratified(rows.where(is_due_R), [1 / count] * count, 0)
    return [fold_R == fold for fold in np.unique(fold_R[is_due_R])]


def with_all_left_out(model: Path, fitted: Fitted, rows: Rows, shape: EpisodeShape, batches: int) -> Fitted:
    """With `rows` as its `left_out`, in their order. What it has stored is not computed again."""
    left_out, is_new_R = fitted.left_out, ~_is_stored(fitted, rows)
    for is_held_R in folds_to_train(fitted, rows):
        trainer, summary = start(
            _untrained(model, rows), rows.where(~rows.with_twins(is_held_R)), shape, batches
        )
        if batches:
            trainer.train(batches)
        with trainer.averaged():
            held = rows.where(is_held_R)
            left_out += LeftOut.of(held, evidence_of(trainer.detector, summary, held.texts))
        is_new_R &= ~is_held_R
    if len(new := rows.where(is_new_R)):
        (detector := _untrained(model, rows)).load_trainable(fitted.weights)
        left_out += LeftOut.of(new, evidence_of(detector, fitted.summary, new.texts))
    return replace(fitted, left_out=left_out.where(left_out.positions(rows.keys_R)))


def _untrained(model: Path, rows: Rows) -> Detector:
    """Its folder keeps the encoder as it was pretrained, but no masked language model for label words."""
    stored = load_model(model, hardware := Hardware.detect())
    config, sources = (
        stored.config.model_copy(update={"mlm": NO_MLM}),
        {"encoder": stored.encoder.pretrained.source},
    )
    return Detector(config, sources, hardware, classes=len(rows.classes))


def _is_stored(fitted: Fitted, rows: Rows) -> np.ndarray:
    return np.isin(rows.keys_R, fitted.left_out.keys_R)
