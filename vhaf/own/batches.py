"""Training batches. Batch i is a pure function of the rows, the configuration, a seed and i."""

from typing import NamedTuple

import numpy as np

from vhaf.data.rows import Rows
from vhaf.encoder.reader import TextReader
from vhaf.own.config import OwnParams

BATCH_ROWS = 16  # one episode
_MOST_UNITS = 48  # of one row in one batch


class Batch(NamedTuple):
    rows: list[list[str]]  # each as its units
    labels_IN: np.ndarray
    unknown_IN: np.ndarray


class BatchSampler:
    def __init__(self, rows: Rows, params: OwnParams, seed: int, reader: TextReader) -> None:
        self._rows, self._params, self._seed, self._reader = rows, params, seed, reader
        self._order = -1, np.empty(0, int)

    def batch(self, index: int) -> Batch:
        generator, rows = np.random.default_rng([self._seed, index, 1]), self._rows
        chosen = [self._row_at(at) for at in range(index * BATCH_ROWS, (index + 1) * BATCH_ROWS)]
        units = [self._reader.passages(rows.texts[row]).units for row in chosen]
        labels_IN, unknown_IN = rows.labels_RN[chosen], rows.unknown_RN[chosen]
        # Two rows in one have the labels of both, which teaches each class to find its own words.
        joined = np.flatnonzero(generator.random(BATCH_ROWS) < self._params.joining)
        for at, row in zip(joined, generator.integers(len(rows), size=len(joined)), strict=True):
            pair = f"{rows.texts[chosen[at]]} {rows.texts[row]}"
            if len(units[at]) == 1 and self._reader.fits(pair):  # or a label's words could be cut off
                units[at] = [pair]
                labels_IN[at] |= rows.labels_RN[row]
                unknown_IN[at] |= rows.unknown_RN[row]
        units = [
            own if len(own) <= _MOST_UNITS else generator.permutation(own)[:_MOST_UNITS].tolist()
            for own in units
        ]
        return Batch(units, labels_IN, unknown_IN & ~labels_IN)

    def _row_at(self, position: int) -> int:
        """Every row comes once in an epoch."""
        epoch, place = divmod(position, len(self._rows))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, epoch, 0]).permutation(len(self._rows))
        return int(self._order[1][place])
