"""Training on the user's own classes: a model for each fold, and the refit on all rows."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor

from vhaf.data.episodes import EpisodeShape
from vhaf.data.row_split import Folds
from vhaf.data.rows import Rows
from vhaf.data.split import episodes_of
from vhaf.encoder.encoded import Tokens
from vhaf.errors import DivergedError
from vhaf.metrics.serving import left_out_answers
from vhaf.models.checkpoints import under, within
from vhaf.models.config import NO_MLM, OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import prior_logits
from vhaf.prediction.evidence import of_texts, polarity_reader
from vhaf.prediction.from_training import Fitted, LeftOut, RowSummary
from vhaf.training.batches import Batches, EpisodeBatches, RowBatches
from vhaf.training.known_opinions import start_polarity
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
        start_polarity(detector)
        # Each label text is one more example, so no class is without one.
        names = replace(rows, texts=summary.label_texts, labels_RN=np.eye(len(rows.classes), dtype=bool))
        batches = RowBatches(rows + names, config, detector.seed, detector.encoder.reader)
    else:
        sentences = example_sentences(detector, rows, _EPISODE_ROWS)
        if config.mlm == NO_MLM:  # or each episode's examples vote for the label words
            sentences = replace(
                sentences, descriptions=dict(zip(rows.classes, summary.label_texts, strict=True))
            )
        batches = EpisodeBatches(episodes_of(sentences, shape, detector.seed))
    return Trainer(detector, batches, horizon=horizon), summary


def evidence_of(detector: Detector, summary: RowSummary, texts: Sequence[str]) -> np.ndarray:
    """[Q, N, 2]: for each class, that of the text's most telling unit. Its 3 polarities follow, if any."""
    evidence, polarity = summary.evidence(detector.eval()), polarity_reader(detector)

    def both(states: Tokens, embeddings: Tokens) -> Tensor:
        return torch.cat([evidence(states, embeddings), *([polarity(states)] if polarity else [])], -1)

    def most_telling(rows: Iterable[list[str]]) -> Iterator[np.ndarray]:
        for group in in_groups(rows):
            evidence_UNE = of_texts(both, detector, [unit for row in group for unit in row]).float().numpy()
            for own in np.split(evidence_UNE, np.cumsum([len(row) for row in group])[:-1]):
                yield own[prior_logits(own[..., :2]).argmax(0), np.arange(own.shape[1])]

    divided = list(map(detector.encoder.reader.passages, texts))
    evidence_QNE = np.stack(list(most_telling(each.units for each in divided)))
    # `predict` judges a short text as a whole, but takes each polarity from one of its sentences.
    short = [row for row, each in enumerate(divided) if polarity and each.sentences != each.units]
    for row, own_NE in zip(short, most_telling(divided[row].sentences for row in short), strict=True):
        evidence_QNE[row, :, 2:] = own_NE[:, 2:]
    if not np.isfinite(evidence_QNE).all():
        raise DivergedError("the scores are not finite")
    return evidence_QNE


class CrossValidation:
    """A trial. Each fold's model trains for `length` batches before the next begins, so a trial that is
    stopped early has cost one short run. The checkpoint is the mean of the weights that were scored."""

    def __init__(
        self,
        new_detector: Callable[[], Detector],
        folds: Folds,
        objective: Objective,
        shape: EpisodeShape,
        length: int,
    ) -> None:
        self._new_detector, self._folds, self._objective = new_detector, folds, objective
        self._shape, self._length = shape, length
        self._begun: list[tuple[Trainer, RowSummary]] = []
        self._evidence: dict[tuple[int, int], np.ndarray] = {}  # by fold and batches

    def fold(self, index: int) -> tuple[Trainer, RowSummary]:
        for new in range(len(self._begun), index + 1):
            rows = self._folds.training(new)
            self._begun.append(start(self._new_detector(), rows, self._shape, self._length))
        return self._begun[index]

    @property
    def episodes(self) -> int:
        """The batches of all folds."""
        return sum(trainer.episodes for trainer, _ in self._begun)

    def train(self, count: int) -> float:
        total, end, last = 0.0, self.episodes + count, len(self._folds) - 1
        while (done := self.episodes) < end:
            index = min(done // self._length, last)
            size = (end if index == last else min(end, (index + 1) * self._length)) - done
            total += size * self.fold(index)[0].train(size)
        return total / max(count, 1)

    def step(self, count: int) -> Step:
        """Train on `count` more batches. A fold but the first is scored once it has its full length."""
        # The summary is made once, and would distort the pace by which a search plans its time.
        summary, folds, started = self._summary, self._folds, time.perf_counter()
        loss, scored = self.train(count), range(self._scored_folds)
        evidence = np.concatenate(list(map(self._held_out_evidence, scored)))
        left_out = LeftOut.of(folds.validation.first(len(evidence)), evidence)
        self._fitted = Fitted.calibrated({}, summary, folds.trained, left_out)
        found = left_out_answers(self._fitted).figures("val_")
        return Step(
            episodes=self.episodes,
            folds_left=len(folds) - len(scored),
            train_loss=loss,
            objective=self._objective,
            seconds=time.perf_counter() - started,
            **{name: value for name, value in found.items() if name in Step.names()},
        )

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """What the latest `step` scored."""
        each = [self.fold(index)[0].weights() for index in range(self._scored_folds)]
        mean = {name: torch.stack([own[name].detach() for own in each]).mean(0) for name in each[0]}
        return replace(self._fitted, weights=mean).tensors()

    def state(self) -> dict[str, Tensor]:
        states = (under(f"{index}/", trainer.state()) for index, (trainer, _) in enumerate(self._begun))
        return {name: tensor for state in states for name, tensor in state.items()}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        saved = [own for index in range(len(self._folds)) if (own := within(f"{index}/", state))]
        del self._begun[len(saved) :]
        for index, own in enumerate(saved):
            self.fold(index)[0].load_state(own)

    @property
    def _scored_folds(self) -> int:
        """With a length of 0 it is the untrained encoder, all of whose folds are complete."""
        complete = self.episodes // self._length if self._length else len(self._folds)
        return min(max(complete, 1), len(self._folds))

    @cached_property
    def _summary(self) -> RowSummary:
        """Of the rows of all folds, however many have trained."""
        return (
            summarise(self._new_detector(), self._folds.trained) if len(self._folds) > 1 else self.fold(0)[1]
        )

    def _held_out_evidence(self, index: int) -> np.ndarray:
        trainer, summary = self.fold(index)
        if (key := (index, trainer.episodes)) not in self._evidence:
            with trainer.averaged():
                self._evidence[key] = evidence_of(
                    trainer.detector, summary, self._folds.held_out(index).texts
                )
        return self._evidence[key]


def refit(
    detector: Detector, rows: Rows, shape: EpisodeShape, batches: int, tested: Fitted, on_test: LeftOut
) -> Fitted:
    """Goes on from the `tested` weights, on all rows. It is calibrated on the rows that those left out."""
    trainer, summary = start(detector, rows, shape, batches)
    if batches:  # or its class vectors start afresh from all rows
        detector.load_trainable(tested.weights)
        trainer.train(batches)
    return Fitted.calibrated(trainer.weights(), summary, rows, tested.left_out + on_test)
