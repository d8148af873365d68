"""Training on rows, once or once for each fold."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from vhaf.data.row_split import Folds
from vhaf.data.rows import Rows
from vhaf.own.batches import BatchSampler
from vhaf.own.fitted import Fitted, LeftOut
from vhaf.own.tagger import Tagger
from vhaf.training.objective import Objective
from vhaf.training.optimisation import Optimisation, under, within
from vhaf.training.steps import Step

_WARM_UP_EPISODES = 20


class RowTrainer(Optimisation):
    def __init__(self, tagger: Tagger, rows: Rows, horizon: int | None = None) -> None:
        """A schedule runs over `horizon` batches."""
        self.tagger, config, names = tagger, tagger.config, tagger.label_texts(rows)
        self.tagger.start_head(rows, names)
        self.tagger.fit_ridge(rows, names)
        # Each label text is one more example, so no class is without one.
        rows += replace(rows, texts=names, labels_RN=np.eye(len(names), dtype=bool))
        self._sampler = BatchSampler(rows, config, tagger.seed, self.tagger.encoder.reader)
        rarity_N = len(rows) / rows.labels_RN.sum(0) - 1
        self._positive_weight_N = (
            torch.tensor(rarity_N**config.rarity_weight).float().to(tagger.hardware.device)
        )
        head = self.tagger.head
        layers = [weight for layer in head.children() for weight in layer.parameters()]
        groups = [(head.class_parameters(), config.head_lr), (layers, config.lr)]
        super().__init__(self.tagger, tagger.seed, horizon, groups)

    def evidence(self, texts: Sequence[str]) -> np.ndarray:
        with self._average.applied():
            return self.tagger.evidence(texts)

    def _losses(self, numbers: range) -> tuple[Tensor, Tensor]:
        rows, *marks = zip(*map(self._sampler.batch, numbers), strict=True)
        logits_IN = self.tagger([row for batch in rows for row in batch])
        labels_IN, unknown_IN = (
            torch.from_numpy(np.concatenate(each)).to(logits_IN.device, non_blocking=True) for each in marks
        )
        # An unknown label counts as absent while the model thinks so too: a new class needs negatives.
        logits_IN = logits_IN.masked_fill(unknown_IN & (logits_IN > 0), -30)
        loss = self.tagger.head.loss(logits_IN, labels_IN, self._positive_weight_N)
        return loss, loss

    def _share_of_rate(self, episodes: float) -> float:
        return min(super()._share_of_rate(episodes), episodes / _WARM_UP_EPISODES)


class FoldTrainer:
    """A trial. The folds' models go in step, and the checkpoint is the mean of their weights."""

    def __init__(
        self, new_tagger: Callable[[], Tagger], folds: Folds, objective: Objective, horizon: int | None = None
    ) -> None:
        self._folds, self._objective = folds, objective
        self.trainers = [
            RowTrainer(new_tagger(), folds.training(fold), horizon) for fold in range(len(folds))
        ]
        self._trained, whole = folds.trained, self.trainers[0].tagger
        if len(folds) > 1:
            whole = new_tagger()
            names = whole.label_texts(self._trained)
            if self._trained.unknown:
                whole.start_head(self._trained, names)
            whole.fit_ridge(self._trained, names)
        self._ridge = whole.ridge()

    @property
    def episodes(self) -> int:
        return self.trainers[0].episodes

    def train(self, count: int) -> float:
        return float(np.mean([trainer.train(count) for trainer in self.trainers]))

    def step(self, count: int) -> Step:
        """Train each fold's model on `count` more episodes, and score the rows that it has not seen."""
        started, folds = time.perf_counter(), self._folds
        loss = self.train(count)
        evidence = [each.evidence(folds.held_out(fold).texts) for fold, each in enumerate(self.trainers)]
        left_out = LeftOut.of(folds.validation, np.concatenate(evidence))
        self._fitted = Fitted.calibrated({}, self._ridge, self._trained, left_out)
        found = self._fitted.answers(left_out).figures("val_")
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


def refit(tagger: Tagger, rows: Rows, episodes: int, horizon: int | None, left_out: LeftOut) -> Fitted:
    """The refitted model has no held-out rows, so it is calibrated on the evidence of the one before it."""
    trainer = RowTrainer(tagger, rows, horizon)
    trainer.train(episodes)
    return Fitted.calibrated(trainer.weights(), trainer.tagger.ridge(), rows, left_out)
