"""Episodic training."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from vhaf.averaging import WeightAverage
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.detector import Detector
from vhaf.errors import DivergedError
from vhaf.evaluation import Evaluation, evaluate_settings
from vhaf.models.head import ThresholdSetting
from vhaf.steps import Step

MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.05  # of the horizon


def linear_schedule(progress: float) -> float:
    """The share of the learning rate: up during the warm-up, then down to 0 at the end."""
    return max(0, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


class Trainer:
    """Episodes and dropout follow from the sampler's seed and the episode count, so the weights and
    the optimiser are all that a run needs to go on exactly where it stopped."""

    def __init__(
        self,
        detector: Detector,
        sampler: EpisodeSampler,
        *,
        horizon: int | None = None,
        thresholds: Sequence[ThresholdSetting] = (),
    ) -> None:
        """A schedule runs over `horizon` episodes. Each step keeps the best of the `thresholds`."""
        self.detector, self._sampler, self._horizon = detector, sampler, horizon
        self.episodes = 0
        config, head = detector.config, detector.head
        self._bank = (
            head.threshold_bank(list(thresholds)).to(detector.hardware.device) if thresholds else None
        )
        self._average = WeightAverage(detector.trainable(), config.averaging)
        encoder = [weight for weight in detector.encoder.parameters() if weight.requires_grad]
        groups = [(encoder, config.lr), *((group, config.head_lr) for group in head.parameter_groups())]
        self._clipped = [weights for weights, _ in groups if weights]
        groups.append((list(self._bank.parameters()) if self._bank else [], config.head_lr))
        self._peak_rates = [rate for _, rate in groups]
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "lr": rate} for weights, rate in groups],
            weight_decay=config.weight_decay,
            fused=True,
        )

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

    def validate(self, episodes: Sequence[Episode], corpus: Corpus | None = None) -> list[Evaluation]:
        with self._average.applied():
            return evaluate_settings(self.detector, episodes, corpus, self._bank)

    def train(self, count: int) -> float:
        """Train on `count` more episodes and return their mean loss."""
        self.detector.train()
        device, end = self.detector.hardware.device, self.episodes + count
        total = torch.zeros((), device=device)
        while self.episodes < end:
            size = min(self.detector.config.episodes_per_update, end - self.episodes)
            total += size * self._update([self._sampler.episode(self.episodes + n) for n in range(size)])
            self.episodes += size
            self._average.update(size, self.episodes)
            # Looking at the loss would stall a GPU, so there it waits for the end.
            if (device.type == "cpu" or self.episodes == end) and not total.isfinite():
                raise DivergedError(f"the loss is not finite after {self.episodes} episodes")
        return total.item() / count

    def _update(self, episodes: list[Episode]) -> Tensor:
        torch.manual_seed(
            int(np.random.SeedSequence([self._sampler.seed, self.episodes]).generate_state(1)[0])
        )
        ((output, labels),) = self.detector(episodes, self._sampler.corpus, len(episodes))
        loss = self.detector.head.loss(output, labels)
        if loss.requires_grad:  # a head without weights on a frozen encoder has nothing to learn
            (loss + (self._bank.loss(output, labels) if self._bank else 0)).backward()
        for weights in self._clipped:
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
        if self._bank:
            self._bank.clip_gradients(MAX_GRADIENT_NORM)
        if self.detector.config.schedule == "linear":
            assert self._horizon, "a schedule needs a horizon"
            share = linear_schedule((self.episodes + len(episodes) / 2) / self._horizon)
            for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
                group["lr"] = share * peak
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss.detach()

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """The weights that the latest `step` scored, and the threshold setting that it kept."""
        chosen = self._bank.head_weights(step.kept_index) if self._bank else {}
        setting = {name: torch.tensor(value, dtype=torch.float64) for name, value in step.kept.items()}
        return {
            **self.detector.trainable(),
            **self._average.tensors,
            **_under("head.", chosen),
            **_under("kept/", setting),
        }

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser/{index}/{name}": value
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        return {
            "episodes": torch.tensor(self.episodes),
            **self.detector.trainable(),
            **self._own(),
            **moments,
        }

    @torch.no_grad()
    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.episodes = int(state["episodes"])
        self.detector.load_trainable(state)
        for name, tensor in self._own().items():
            tensor.copy_(state[name])
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = value.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    def _own(self) -> dict[str, Tensor]:
        bank = self._bank.state_dict() if self._bank else {}
        return _under("average/", self._average.tensors) | _under("thresholds/", bank)


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}
