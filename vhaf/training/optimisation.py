"""The updates of any training run, and the state from which it resumes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vhaf.errors import DivergedError
from vhaf.training.averaging import WeightAverage
from vhaf.training.trainable import EncoderWithHead

MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.05  # of the horizon

Group = tuple[list[nn.Parameter], float]  # weights and their peak learning rate


def linear_schedule(progress: float) -> float:
    """The share of the learning rate: up during the warm-up, then down to 0 at the end."""
    return max(0, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def within(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `under`."""
    return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}


class Optimisation(ABC):
    """Episodes and dropout follow from the seed and the episode count, so the weights and the optimiser
    are all that a run needs to go on exactly where it stopped."""

    def __init__(
        self,
        model: EncoderWithHead,
        seed: int,
        horizon: int | None,
        head_groups: Sequence[Group],
        unclipped: Sequence[Group] = (),
    ) -> None:
        """A schedule runs over `horizon` episodes. Each group's gradients are clipped apart."""
        self._model, self._seed, self._horizon = model, seed, horizon
        self.episodes = 0
        self._average = WeightAverage(model.trainable(), model.config.averaging)
        encoder = [weight for weight in model.encoder.parameters() if weight.requires_grad]
        groups = [(encoder, model.config.lr), *head_groups]
        self._clipped = [weights for weights, _ in groups if weights]
        groups += unclipped
        self._peak_rates = [rate for _, rate in groups]
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "lr": rate} for weights, rate in groups],
            weight_decay=model.config.weight_decay,
            fused=True,
        )
        # In float16, small gradients would round to zero.
        is_half = model.hardware.dtype == torch.float16
        self._scaler = torch.amp.GradScaler(model.hardware.device.type, enabled=is_half)

    @abstractmethod
    def _losses(self, numbers: range) -> tuple[Tensor, Tensor]:
        """For the episodes of these numbers: the mean loss to report, and all that there is to minimise."""

    def _clip_gradients(self) -> None:
        for weights in self._clipped:
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)

    def train(self, count: int) -> float:
        """Train on `count` more episodes and return their mean loss."""
        self._model.train()
        device, end = self._model.hardware.device, self.episodes + count
        total = torch.zeros((), device=device)
        while self.episodes < end:
            size = min(self._model.config.episodes_per_update, end - self.episodes)
            total += size * self._update(size)
            self.episodes += size
            self._average.update(size, self.episodes)
            # Looking at the loss would stall a GPU, so there it waits for the end.
            if (device.type == "cpu" or self.episodes == end) and not total.isfinite():
                raise DivergedError(f"the loss is not finite after {self.episodes} episodes")
        return total.item() / max(count, 1)

    def _update(self, size: int) -> Tensor:
        torch.manual_seed(int(np.random.SeedSequence([self._seed, self.episodes]).generate_state(1)[0]))
        loss, minimised = self._losses(range(self.episodes, self.episodes + size))
        if not minimised.requires_grad:  # a head without weights on a frozen encoder has nothing to learn
            return loss
        self._scaler.scale(minimised).backward()
        self._scaler.unscale_(self._optimiser)
        self._clip_gradients()
        share = self._share_of_rate(self.episodes + size / 2)
        for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = share * peak
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return loss.detach()

    def _share_of_rate(self, episodes: float) -> float:
        if self._model.config.schedule == "constant":
            return 1
        assert self._horizon, "a schedule needs a horizon"
        return linear_schedule(episodes / self._horizon)

    def weights(self) -> dict[str, Tensor]:
        """Those that are scored: the average, where there is one."""
        return {**self._model.trainable(), **self._average.tensors}

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser/{index}/{name}": value
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        scaler = {name: torch.tensor(value) for name, value in self._scaler.state_dict().items()}
        counts = {"episodes": torch.tensor(self.episodes), **under("scaler/", scaler)}
        return {**counts, **self._model.trainable(), **self._own(), **moments}

    @torch.no_grad()
    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.episodes = int(state["episodes"])
        self._model.load_trainable(state)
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
        return under("average/", self._average.tensors)
