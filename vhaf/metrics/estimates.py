"""AUC and F1 within an episode, and estimates with their 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit


def macro_auc(scores_BQN: np.ndarray, labels_BQN: np.ndarray) -> np.ndarray:
    """[B]. A tie counts half. A class with no positive or no negative query has no AUC and is left out."""
    pairs_BQQN = labels_BQN[:, :, None] & ~labels_BQN[:, None, :]
    positive, negative = scores_BQN[:, :, None], scores_BQN[:, None, :]
    wins = ((positive > negative) & pairs_BQQN).sum((1, 2)) + ((positive == negative) & pairs_BQQN).sum(
        (1, 2)
    ) / 2
    pairs_BN = pairs_BQQN.sum((1, 2))
    with np.errstate(invalid="ignore"):
        return np.nansum(wins / pairs_BN, -1) / (pairs_BN > 0).sum(-1)


def macro_f1(predicted_BQN: np.ndarray, labels_BQN: np.ndarray) -> np.ndarray:
    """[B], after any further leading dimensions."""
    hits_BN = (predicted_BQN & labels_BQN).sum(-2)
    return (2 * hits_BN / np.maximum(predicted_BQN.sum(-2) + labels_BQN.sum(-2), 1)).mean(-1)


def summed_error(samples: Sequence[np.ndarray]) -> tuple[float, float]:
    """The standard error of a sum of the samples' means, and its Welch-Satterthwaite degrees of freedom."""
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return 0.0, np.inf
    return np.sqrt(variances.sum()), variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float  # half the width of the 95% interval

    @classmethod
    def of(cls, per_episode: np.ndarray) -> Self:
        """With Student's interval."""
        values = per_episode[~np.isnan(per_episode)]
        spread = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) if len(values) > 1 else 0.0
        return cls(float(values.mean()), float(spread / np.sqrt(len(values))))

    def figures(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_margin": self.margin}

    def __str__(self) -> str:
        return f"{self.mean:.2%} ± {100 * self.margin:.2f}"


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on each of E parts of the data, by which two models are paired."""

    auc_E: np.ndarray
    f1_E: np.ndarray
    ap_E: np.ndarray | None = None  # average precision, which episodes do not report

    @property
    def auc(self) -> Estimate:
        return Estimate.of(self.auc_E)

    @property
    def f1(self) -> Estimate:
        return Estimate.of(self.f1_E)

    @property
    def measures(self) -> dict[str, np.ndarray]:
        return {name.removesuffix("_E"): each for name, each in vars(self).items() if each is not None}

    def figures(self, prefix: str = "") -> dict[str, float]:
        found = (Estimate.of(each).figures(prefix + name) for name, each in self.measures.items())
        return {name: value for figures in found for name, value in figures.items()}
