"""Episodic training."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.detector import Detector
from vhaf.errors import DivergedError
from vhaf.evaluation import evaluate
from vhaf.steps import Step

MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Episodes and dropout follow from the sampler's seed and the episode count, so the weights and
    the optimiser are all that a run needs to go on exactly where it stopped."""

    def __init__(self, detector: Detector, sampler: EpisodeSampler) -> None:
        self.detector, self._sampler = detector, sampler
        self.episodes = 0
        config = detector.config
        encoder = [weight for weight in detector.encoder.parameters() if weight.requires_grad]
        groups = [
            (encoder, config.lr),
            *((group, config.head_lr) for group in detector.head.parameter_groups()),
        ]
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "lr": lr} for weights, lr in groups if weights],
            weight_decay=config.weight_decay,
            fused=True,
        )

    def step(self, count: int, validation: Sequence[Episode], corpus: Corpus) -> Step:
        """Train on `count` more episodes, then score the `validation` episodes of `corpus`."""
        started = time.perf_counter()
        loss = self.train(count)
        figures = evaluate(self.detector, validation, corpus).figures("val_")
        return Step(episodes=self.episodes, train_loss=loss, seconds=time.perf_counter() - started, **figures)

    def train(self, count: int) -> float:
        """Train on `count` more episodes and return their mean loss."""
        self.detector.train()
        device, end = self.detector.hardware.device, self.episodes + count
        total = torch.zeros((), device=device)
        while self.episodes < end:
            size = min(self.detector.config.episodes_per_update, end - self.episodes)
            total += size * self._update([self._sampler.episode(self.episodes + n) for n in range(size)])
            self.episodes += size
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
        loss.backward()
        for group in self._optimiser.param_groups:
            torch.nn.utils.clip_grad_norm_(group["params"], MAX_GRADIENT_NORM, foreach=True)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser/{index}/{name}": value
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        return {"episodes": torch.tensor(self.episodes), **self.detector.trainable(), **moments}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.episodes = int(state["episodes"])
        self.detector.load_trainable(state)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = value.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
