"""The time that `--time` counts: the whole command over all launches, but for downloads."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self._zero = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._zero

    def add(self, seconds: float) -> None:
        self._zero -= seconds

    @contextmanager
    def stopped(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.add(started - time.monotonic())
