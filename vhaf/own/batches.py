"""Training batches. Batch i is a pure function of the rows, the configuration, a seed and i."""

from collections.abc import Callable, Sequence

import numpy as np

from vhaf.data.rows import Rows
from vhaf.own.config import OwnParams

BATCH_ROWS = 16  # one episode


class BatchSampler:
    def __init__(
        self, rows: Rows, params: OwnParams, seed: int, count_tokens: Callable[[Sequence[str]], list[int]]
    ) -> None:
        self._rows, self._params, self._seed, self._count_tokens = rows, params, seed, count_tokens
        self._order = -1, np.empty(0, int)

    def batch(self, index: int) -> tuple[list[str], np.ndarray]:
        """The texts and their labels [I, N]."""
        generator, rows = np.random.default_rng([self._seed, index, 1]), self._rows
        chosen = [self._row_at(at) for at in range(index * BATCH_ROWS, (index + 1) * BATCH_ROWS)]
        texts, labels_IN = [rows.texts[row] for row in chosen], rows.labels_RN[chosen]
        # Two rows in one have the labels of both, which teaches each class to find its own words.
        joined = np.flatnonzero(generator.random(BATCH_ROWS) < self._params.joining)
        partners = generator.integers(len(rows), size=len(joined))
        pairs = [f"{texts[at]} {rows.texts[row]}" for at, row in zip(joined, partners, strict=True)]
        for at, row, pair, tokens in zip(joined, partners, pairs, self._count_tokens(pairs), strict=True):
            if tokens < self._params.max_tokens:  # or a label's words could be cut off
                texts[at], labels_IN[at] = pair, labels_IN[at] | rows.labels_RN[row]
        return texts, labels_IN

    def _row_at(self, position: int) -> int:
        """Every row comes once in an epoch."""
        epoch, place = divmod(position, len(self._rows))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, epoch, 0]).permutation(len(self._rows))
        return int(self._order[1][place])
