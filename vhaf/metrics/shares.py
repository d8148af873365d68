"""From the rows that a model tags to the rows that truly mention, praise and criticise an aspect.

This is the adjusted count (Rogan and Gladen, 1978). It takes from labelled rows only how often the model
errs on each kind of row, so it holds where complaints are rarer or commoner than they were among those.
An interval holds each share at which the tags are likely, and sums the uncertainties of the rates from
their own intervals (Zou and Donner, 2008). benchmarks/own_classes/summaries.py checks its coverage.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vhaf.prediction.opinions import KINDS, TAGS, is_kind

_OPPOSITE = {"praised": "criticised", "criticised": "praised"}
_NOTICED_IN_COMPLAINTS = 2 / 3
_BISECTIONS = 20


class Share(NamedTuple):
    """Arrays of one shape, with 95% intervals."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, count: np.ndarray, rows: np.ndarray) -> Self:
        """With Wilson's interval, which is 0 to 1 without rows."""
        mean = count / np.maximum(rows, 1)
        centre, spread = count + 1.9208, 1.96 * np.sqrt(count * (1 - mean) + 0.9604)
        low, high = ((centre + sign * spread) / (rows + 3.8416) for sign in (-1, 1))
        return cls(mean, np.where(count > 0, low, 0), np.where(count < rows, high, 1))


@dataclass(frozen=True)
class Errors:
    """For each of K kinds and N aspects, three sorts of labelled rows: those that are of the kind, those that
    say the opposite, and the rest. A complaint is taken for praise far more often than any other row is."""

    rows_K3N: np.ndarray
    tagged_K3N: np.ndarray  # as of the kind

    @classmethod
    def of(cls, true_RN: np.ndarray, tags_RN: np.ndarray, is_known_RN: np.ndarray | bool = True) -> Self:
        rows, tagged = [], []
        for kind in KINDS:
            own_RN, counts_RN = is_kind(true_RN, kind), np.broadcast_to(is_known_RN, true_RN.shape)
            opposite_RN = np.zeros_like(own_RN)
            if kind in _OPPOSITE:
                opposite_RN = is_kind(true_RN, _OPPOSITE[kind]) & ~own_RN
                counts_RN = counts_RN & (true_RN != TAGS.index(""))
            sorts_3RN = np.stack([own_RN, opposite_RN, ~own_RN & ~opposite_RN]) & counts_RN
            rows.append(sorts_3RN.sum(1))
            tagged.append((sorts_3RN & is_kind(tags_RN, kind)).sum(1))
        return cls(np.array(rows), np.array(tagged))

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(self.rows_K3N + other.rows_K3N, self.tagged_K3N + other.tagged_K3N)

    def corrected(self, tags_KCN: np.ndarray, rows_C: np.ndarray) -> Share:
        """[K, C, N], for C sets of rows. The mean is NaN where only an interval can be given."""
        tags = Share.of(tags_KCN, rows_C[:, None])
        found, opposed, rest = (
            Share.of(self.tagged_K3N[:, sort, None], self.rows_K3N[:, sort, None]) for sort in range(3)
        )
        # A model notices some aspects less often in complaints, of which these rows may have more.
        found.low[0] *= _NOTICED_IN_COMPLAINTS
        # The opposite share is first estimated as if its own false tags came from any row.
        false = Share.of(*(each[:, 1:].sum(1, keepdims=True) for each in (self.tagged_K3N, self.rows_K3N)))
        nothing = Share(*np.zeros((3, *tags_KCN.shape)))
        can_tell = found.low > np.maximum(false.mean, rest.mean)
        first = _within_mentions(_adjusted(tags, found, false, false, nothing))
        labelled = self.rows_K3N[:, :1] / self.rows_K3N.sum(1, keepdims=True).clip(1)
        first = first._replace(mean=np.where(can_tell, first.mean, labelled.clip(first.low, first.high)))
        opposite = Share(*(np.stack([np.zeros_like(each[0]), each[2], each[1]]) for each in first))
        # The tags, scaled as those of the labelled rows would have to be.
        scaled = tags.mean * (self.rows_K3N[:, :1] + 1) / (self.tagged_K3N.sum(1, keepdims=True) + 1)
        share = _within_mentions(_steadied(_adjusted(tags, found, opposed, rest, opposite), scaled))
        return share._replace(mean=np.where(can_tell, share.mean, np.nan))


def _steadied(share: Share, scaled: np.ndarray) -> Share:
    """From few rows it is noisy, and often 0. So the wider its interval, the more `scaled` counts."""
    trust, doubt = scaled**2, ((share.high - share.low) / 4) ** 2
    mean = scaled + (share.mean - scaled) * trust / (trust + doubt)
    return share._replace(mean=mean.clip(share.low, share.high))


def _adjusted(tags: Share, found: Share, opposed: Share, rest: Share, opposite: Share) -> Share:
    """Solves tags = share · found + opposite · opposed + (1 - share - opposite) · rest."""
    gain = found.mean - rest.mean
    false = rest.mean + opposite.mean * (opposed.mean - rest.mean)
    # Fewer tags than the false ones alone would make show that the share is small, not that it is surely 0.
    mean = ((tags.mean - false) / np.where(gain > 0, gain, np.inf)).clip(0, 1)

    def is_likely(share: np.ndarray) -> np.ndarray:
        surplus = (share - mean) * gain  # of the tags that this share would make, over those that were seen
        terms = [
            (share, found),
            (opposite.mean, opposed),
            ((1 - share - opposite.mean).clip(0), rest),
            (opposed.mean - rest.mean, opposite),
            (-1, tags),
        ]
        allowed = sum(
            (weight * (np.where(weight * surplus > 0, rate.low, rate.high) - rate.mean)) ** 2
            for weight, rate in terms
        )
        return (surplus**2 <= allowed) | (gain <= 0)

    return Share(mean, _farthest(is_likely, mean, 0), _farthest(is_likely, mean, 1))


def _farthest(is_likely: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, end: int) -> np.ndarray:
    outside = np.full_like(inside, end)
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        is_inside = is_likely(middle)
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    return outside


def _within_mentions(share: Share) -> Share:
    """Of a model that finds no complaints, this is all that is known."""
    return Share(*(np.minimum(each, share.high[:1]) for each in share))
