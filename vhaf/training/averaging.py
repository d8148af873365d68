"""Averages of weights: over a run's latest episodes, and over several runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor


class WeightAverage:
    """Scored and saved in place of the latest weights.

    The plain mean until `window` episodes have passed, then an exponential one. A window of 0 is off.
    """

    def __init__(self, weights: Mapping[str, Tensor], window: int) -> None:
        self._weights, self._window = weights, window
        self.tensors = {name: weight.detach().clone() for name, weight in weights.items()} if window else {}

    @torch.no_grad()
    def update(self, new_episodes: int, all_episodes: int) -> None:
        if self.tensors:
            share = min(1, new_episodes / min(all_episodes, self._window))
            torch._foreach_lerp_(list(self.tensors.values()), list(self._weights.values()), share)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for name, average in self.tensors.items():
            average.data, self._weights[name].data = self._weights[name].data, average.data
