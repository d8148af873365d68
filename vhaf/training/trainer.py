"""The updates of any training run, and the state from which it resumes."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor

from vhaf.compute.memory import keep_freed_memory
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode
from vhaf.errors import DivergedError
from vhaf.metrics.estimates import Evaluation
from vhaf.metrics.evaluation import evaluate_settings
from vhaf.models.checkpoints import under, within
from vhaf.models.detector import Detector
from vhaf.models.head import ThresholdSetting
from vhaf.training.averaging import WeightAverage
from vhaf.training.batches import Batches
from vhaf.training.steps import Step

MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.05  # of the horizon


def linear_schedule(progress: float) -> float:
    """The share of the learning rate: up during the warm-up, then down to 0 at the end."""
    return max(0, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


class Trainer:
    """Batches and dropout follow from the seed and the count of batches, so the weights and the optimiser
    are all that a run needs to go on exactly where it stopped. Stored states call that count `episodes`."""

    def __init__(
        self,
        detector: Detector,
        batches: Batches,
        *,
        horizon: int | None = None,
        thresholds: Sequence[ThresholdSetting] = (),
    ) -> None:
        """A schedule runs over `horizon` batches. Each step keeps the best of the `thresholds`."""
        keep_freed_memory()
        self.detector, self._batches, self._horizon, self.episodes = detector, batches, horizon, 0
        config, head, hardware = detector.config, detector.head, detector.hardware
        self._bank = head.threshold_bank(list(thresholds)).to(hardware.device) if thresholds else None
        self._average = WeightAverage(detector.trainable(), config.averaging)
        groups = [
            ([weight for weight in detector.encoder.parameters() if weight.requires_grad], config.lr),
            (head.class_parameters(), config.head_lr),
            *((weights, config.layer_lr) for weights in head.parameter_groups()),
        ]
        self._clipped = [weights for weights, _ in groups if weights]  # each group apart
        groups.append((list(self._bank.parameters()) if self._bank else [], config.layer_lr))
        self._peak_rates = [rate for _, rate in groups]
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "lr": rate} for weights, rate in groups],
            weight_decay=config.weight_decay,
            fused=True,
        )
        # In float16, small gradients would round to zero.
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)

    def step(self, count: int, validation: Sequence[Episode], corpus: Corpus) -> Step:
        """Train on `count` more batches, then score the `validation` episodes of `corpus`."""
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
        with self.averaged():
            return evaluate_settings(self.detector, episodes, corpus, self._bank)

    def averaged(self) -> AbstractContextManager[None]:
        """Within it, the detector has the weights that are scored."""
        return self._average.applied()

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """The weights that the latest `step` scored, and the threshold setting that it kept."""
        chosen = self._bank.head_weights(step.kept_index) if self._bank else {}
        setting = {name: torch.tensor(value, dtype=torch.float64) for name, value in step.kept.items()}
        return self.weights() | under("head.", chosen) | under("kept/", setting)

    def train(self, count: int) -> float:
        """Train on `count` more batches and return their mean loss."""
        self._batches.prepare(self.detector, range(self.episodes, self.episodes + count))
        self.detector.train()
        device, end = self.detector.hardware.device, self.episodes + count
        total = torch.zeros((), device=device)
        while self.episodes < end:
            size = min(self.detector.config.episodes_per_update, end - self.episodes)
            total.add_(self._update(size), alpha=size)
            self.episodes += size
            self._average.update(size, self.episodes)
            # Looking at the loss would stall a GPU, so there it waits for the end.
            if (device.type == "cpu" or self.episodes == end) and not total.isfinite():
                raise DivergedError(f"the loss is not finite after {self.episodes} batches")
        return total.item() / max(count, 1)

    def _update(self, size: int) -> Tensor:
        torch.manual_seed(
            int(np.random.SeedSequence([self._batches.seed, self.episodes]).generate_state(1)[0])
        )
        output, labels = self._batches.run(self.detector, range(self.episodes, self.episodes + size))
        loss = self.detector.head.loss(output, labels) + output.polarity_loss
        minimised = loss + self._bank.loss(output, labels) if self._bank else loss
        if not minimised.requires_grad:  # a head without weights on a frozen encoder has nothing to learn
            return loss
        self._scaler.scale(minimised).backward()
        self._scaler.unscale_(self._optimiser)
        for weights in self._clipped:
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
        if self._bank:
            self._bank.clip_gradients(MAX_GRADIENT_NORM)
        share = self._share_of_rate(self.episodes + size / 2)
        for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = share * peak
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return loss.detach()

    def _share_of_rate(self, batches: float) -> float:
        config = self.detector.config
        share = min(1, batches / config.warm_up) if config.warm_up else 1
        if config.schedule == "constant":
            return share
        assert self._horizon, "a schedule needs a horizon"
        return min(share, linear_schedule(batches / self._horizon))

    def weights(self) -> dict[str, Tensor]:
        """Those that are scored: the average, where there is one."""
        return {**self.detector.trainable(), **self._average.tensors}

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser/{index}/{name}": value
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        scaler = {name: torch.tensor(value) for name, value in self._scaler.state_dict().items()}
        counts = {"episodes": torch.tensor(self.episodes), **under("scaler/", scaler)}
        return {**counts, **self.detector.trainable(), **self._own(), **moments}

    @torch.no_grad()
    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.episodes = int(state["episodes"])
        self.detector.load_trainable(state)
        for name, tensor in self._own().items():
            tensor.copy_(state[name])
        if scaler := within("scaler/", state):
            self._scaler.load_state_dict({name: value.item() for name, value in scaler.items()})
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in within("optimiser/", state).items():
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = value.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    def _own(self) -> dict[str, Tensor]:
        bank = self._bank.state_dict() if self._bank else {}
        return under("average/", self._average.tensors) | under("thresholds/", bank)
