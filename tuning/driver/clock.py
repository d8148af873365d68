"""The time that `--time` counts: all launches, but for downloads, the wait for a first node, and reruns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self._zero, self._stopped_at = time.monotonic(), 0.0

    @property
    def seconds(self) -> float:
        return (self._stopped_at or time.monotonic()) - self._zero

    def add(self, seconds: float) -> None:
        self._zero -= seconds

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._stopped_at = time.monotonic()
        try:
            yield
        finally:
            self._zero, self._stopped_at = self._zero + time.monotonic() - self._stopped_at, 0
