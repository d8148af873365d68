"""A method's mean over seeds, and a paired test against another method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from vhaf.metrics.estimates import summed_error


@dataclass(frozen=True)
class Figure:
    mean: float
    deviation: float | None  # over seeds; None with one
    difference: float | None  # from the reference, on the seeds that both have
    p: float | None

    @classmethod
    def of(cls, scores: Mapping[int, np.ndarray], reference: Mapping[int, np.ndarray]) -> Self:
        """Both map a seed to its score on each test episode."""
        means_R = np.array([np.nanmean(each) for each in scores.values()])
        deviation = float(means_R.std(ddof=1)) if len(means_R) > 1 else None
        if not (shared := sorted(scores.keys() & reference.keys())):
            return cls(float(means_R.mean()), deviation, None, None)
        differences_RE = np.array([scores[seed] - reference[seed] for seed in shared])
        differences_RE = differences_RE[:, ~np.isnan(differences_RE).any(0)]
        return cls(float(means_R.mean()), deviation, float(differences_RE.mean()), paired_p(differences_RE))


def paired_p(differences_RE: np.ndarray) -> float | None:
    """A two-sided t-test of R runs on E episodes, whose variance covers both.

    Over episodes alone, a lucky seed would pass for a better method.
    """
    samples = [means for means in (differences_RE.mean(1), differences_RE.mean(0)) if len(means) > 1]
    if not samples:
        return None
    error, freedom = summed_error(samples)
    if not error:
        return float(differences_RE.mean() == 0)
    return float(2 * stats.t.sf(abs(differences_RE.mean()) / error, freedom))
