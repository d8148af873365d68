"""Training on the user's own classes: a model for each fold, and the refit on all rows."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor

from vhaf.data.episodes import EpisodeShape
from vhaf.data.row_split import Folds
from vhaf.data.rows import Rows
from vhaf.data.split import episodes_of
from vhaf.errors import DivergedError
from vhaf.metrics.serving import left_out_answers
from vhaf.models.checkpoints import under, within
from vhaf.models.config import OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import prior_logits
from vhaf.prediction.evidence import of_texts
from vhaf.prediction.from_training import Fitted, LeftOut, RowSummary
from vhaf.training.batches import Batches, EpisodeBatches, RowBatches
from vhaf.training.row_summary import example_sentences, in_groups, summarise
from vhaf.training.steps import Objective, Step
from vhaf.training.trainer import Trainer

_EPISODE_ROWS = 500  # of a class; a trial's episodes hardly draw more


def start(
    detector: Detector, rows: Rows, shape: EpisodeShape, horizon: int | None
) -> tuple[Trainer, RowSummary]:
    """Class vectors train on batches of rows, and a few-shot head on episodes of this `shape`."""
    summary, config = summarise(detector, rows), cast(OwnConfig, detector.config)
    batches: Batches
    if detector.head.learns_classes:
        # Each label text is one more example, so no class is without one.
        names = replace(rows, texts=summary.label_texts, labels_RN=np.eye(len(rows.classes), dtype=bool))
        batches = RowBatches(rows + names, config, detector.seed, detector.encoder.reader)
    else:
        sentences = example_sentences(detector, rows, _EPISODE_ROWS)
        batches = EpisodeBatches(episodes_of(sentences, shape, detector.seed))
    return Trainer(detector, batches, horizon=horizon), summary


def evidence_of(detector: Detector, summary: RowSummary, texts: Sequence[str]) -> np.ndarray:
    """[Q, N, 2]: for each class, that of the text's most telling unit."""
    evidence, found = summary.evidence(detector.eval()), []
    for rows in in_groups(detector, texts):
        evidence_UN2 = of_texts(evidence, detector, [unit for row in rows for unit in row]).float().numpy()
        for own in np.split(evidence_UN2, np.cumsum([len(row) for row in rows])[:-1]):
            found.append(own[prior_logits(own).argmax(0), np.arange(own.shape[1])])
    if not np.isfinite(evidence_QN2 := np.stack(found)).all():
        raise DivergedError("the scores are not finite")
    return evidence_QN2


class CrossValidation:
    """A trial. The folds' models go in step, and the checkpoint is the mean of their weights."""

    def __init__(
        self,
        new_detector: Callable[[], Detector],
        folds: Folds,
        objective: Objective,
        shape: EpisodeShape,
        horizon: int | None = None,
    ) -> None:
        self._folds, self._objective, self._trained = folds, objective, folds.trained
        started = [start(new_detector(), folds.training(fold), shape, horizon) for fold in range(len(folds))]
        self.trainers = [trainer for trainer, _ in started]
        self.summaries = [summary for _, summary in started]
        self._summary = summarise(new_detector(), self._trained) if len(folds) > 1 else self.summaries[0]

    @property
    def episodes(self) -> int:
        return self.trainers[0].episodes

    def train(self, count: int) -> float:
        return float(np.mean([trainer.train(count) for trainer in self.trainers]))

    def step(self, count: int) -> Step:
        """Train each fold's model on `count` more batches, and score the rows that it has not seen."""
        started, folds = time.perf_counter(), self._folds
        loss, evidence = self.train(count), []
        for fold, (trainer, summary) in enumerate(zip(self.trainers, self.summaries, strict=True)):
            with trainer.averaged():
                evidence.append(evidence_of(trainer.detector, summary, folds.held_out(fold).texts))
        left_out = LeftOut.of(folds.validation, np.concatenate(evidence))
        self._fitted = Fitted.calibrated({}, self._summary, self._trained, left_out)
        found = left_out_answers(self._fitted).figures("val_")
        figures = {name: value for name, value in found.items() if name in Step.names()}
        seconds = time.perf_counter() - started
        return Step(
            episodes=self.episodes, train_loss=loss, objective=self._objective, seconds=seconds, **figures
        )

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """What the latest `step` scored."""
        each = [trainer.weights() for trainer in self.trainers]
        mean = {name: torch.stack([own[name].detach() for own in each]).mean(0) for name in each[0]}
        return replace(self._fitted, weights=mean).tensors()

    def state(self) -> dict[str, Tensor]:
        states = (under(f"{fold}/", trainer.state()) for fold, trainer in enumerate(self.trainers))
        return {name: tensor for state in states for name, tensor in state.items()}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        for fold, trainer in enumerate(self.trainers):
            trainer.load_state(within(f"{fold}/", state))


def refit(
    detector: Detector, rows: Rows, shape: EpisodeShape, batches: int, horizon: int | None, left_out: LeftOut
) -> Fitted:
    """The refitted model has no held-out rows, so it is calibrated on the evidence of the one before it."""
    trainer, summary = start(detector, rows, shape, horizon)
    trainer.train(batches)
    return Fitted.calibrated(trainer.weights(), summary, rows, left_out)
