"""Token ids and frozen layers' outputs, kept under a memory cap for later episodes and trials."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from cachetools import LRUCache

_ENTRY_OVERHEAD_BYTES = 600  # the key, the array's header and the bookkeeping


class EncoderCache:
    def __init__(self, gigabytes: float) -> None:
        self._entries: LRUCache[Hashable, Any] = LRUCache(gigabytes * 1e9, getsizeof=self._size)

    @property
    def used_bytes(self) -> float:
        return self._entries.currsize

    def clear(self) -> None:
        self._entries.clear()

    def get_or_compute(
        self, scope: Hashable, keys: Sequence[Hashable], compute: Callable[[list[int]], Sequence[Any]]
    ) -> list[Any]:
        """A value per key. `compute` gets the positions of the missing ones.

        `scope` and a key must together name everything that the value depends on.
        """
        values = [self._entries.get((scope, key)) for key in keys]
        if missing := [position for position, value in enumerate(values) if value is None]:
            for position, value in zip(missing, compute(missing), strict=True):
                values[position] = value
                if self._size(value) <= self._entries.maxsize:
                    self._entries[scope, keys[position]] = value
        return values

    @staticmethod
    def _size(value: Any) -> int:
        return int(value.nbytes) + _ENTRY_OVERHEAD_BYTES
