"""Episodic training."""

import time
from collections.abc import Sequence

import torch
from torch import Tensor

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.episodic.detector import Detector
from vhaf.episodic.evaluation import Evaluation, evaluate_settings
from vhaf.models.head import ThresholdSetting
from vhaf.training import optimisation
from vhaf.training.optimisation import Optimisation, under
from vhaf.training.steps import Step


class Trainer(Optimisation):
    def __init__(
        self,
        detector: Detector,
        sampler: EpisodeSampler,
        *,
        horizon: int | None = None,
        thresholds: Sequence[ThresholdSetting] = (),
    ) -> None:
        """A schedule runs over `horizon` episodes. Each step keeps the best of the `thresholds`."""
        self.detector, self._sampler = detector, sampler
        rate, head = detector.config.head_lr, detector.head
        self._bank = (
            head.threshold_bank(list(thresholds)).to(detector.hardware.device) if thresholds else None
        )
        groups = [(group, rate) for group in head.parameter_groups()]
        bank = list(self._bank.parameters()) if self._bank else []
        super().__init__(detector, sampler.seed, horizon, groups, [(bank, rate)])

    def step(self, count: int, validation: Sequence[Episode], corpus: Corpus) -> Step:
        """Train on `count` more episodes, then score the `validation` episodes of `corpus`."""
        started = time.perf_counter()
        loss = self.train(count)
        scored = self.validate(validation, corpus)
        settings = self._bank.settings if self._bank else []
        return Step(
            episodes=self.episodes,
            train_loss=loss,
            thresholds=[
                setting | {"val_f1": scored[index].f1.mean} for index, setting in enumerate(settings)
            ],
            seconds=time.perf_counter() - started,
            **max(scored, key=lambda each: each.f1.mean).figures("val_"),
        )

    def train(self, count: int) -> float:
        if self.detector.config.m:  # label words are found far faster all at once than for each update
            numbers = range(self.episodes, self.episodes + count)
            supports = [self._sampler.episode(number).support for number in numbers]
            self.detector.label_writer(supports, self._sampler.corpus)
        return super().train(count)

    def validate(self, episodes: Sequence[Episode], corpus: Corpus | None = None) -> list[Evaluation]:
        with self._average.applied():
            return evaluate_settings(self.detector, episodes, corpus, self._bank)

    def _losses(self, numbers: range) -> tuple[Tensor, Tensor]:
        episodes = [self._sampler.joined_episode(number, self.detector.config.joining) for number in numbers]
        ((output, labels),) = self.detector(episodes, self._sampler.corpus, len(episodes))
        loss = self.detector.head.loss(output, labels)
        return loss, loss + (self._bank.loss(output, labels) if self._bank else 0)

    def _clip_gradients(self) -> None:
        super()._clip_gradients()
        if self._bank:
            self._bank.clip_gradients(optimisation.MAX_GRADIENT_NORM)

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """The weights that the latest `step` scored, and the threshold setting that it kept."""
        chosen = self._bank.head_weights(step.kept_index) if self._bank else {}
        setting = {name: torch.tensor(value, dtype=torch.float64) for name, value in step.kept.items()}
        return self.weights() | under("head.", chosen) | under("kept/", setting)

    def _own(self) -> dict[str, Tensor]:
        return super()._own() | under("thresholds/", self._bank.state_dict() if self._bank else {})
