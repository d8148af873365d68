"""From evidence to probabilities, and from probabilities to a threshold for each class.

Both are fitted on left-out rows, of which a rare class has few or none. So the classes share the weights
of the evidence and a trend in their size, and a class departs from these only as far as its rows insist.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# Normal priors, as (mean, deviation), for a class's logit a · head + b · ridge + c + d · log(its size).
_SHARED_PRIOR = np.array([(0.7, 0.3), (3.0, 2.0), (-1.5, 2.0), (0.0, 0.5)])
_OWN_DEVIATION = 0.7  # of each class's own c
_THRESHOLDS = expit(np.linspace(-7, 7, 141))
_LOWEST_FOR_F1 = 0.1  # or a class that was never recognised would be given to every row
_PRIOR_ROWS, _FEWEST_TO_PROMISE = 4, 5


def prior_logits(evidence_QN2: np.ndarray) -> np.ndarray:
    """What the evidence says before any calibration."""
    return evidence_QN2 @ _SHARED_PRIOR[:2, 0] + _SHARED_PRIOR[2, 0]


@dataclass(frozen=True)
class Calibration:
    weights_2: np.ndarray
    bias_N: np.ndarray

    @classmethod
    def fit(cls, evidence_RN2: np.ndarray, labels_RN: np.ndarray, counts_N: np.ndarray) -> "Calibration":
        """`counts_N` are the classes' training rows."""
        size_N = np.log1p(counts_N) - np.log1p(counts_N).mean()
        means, deviations = _SHARED_PRIOR.T
        evidence_RN2 = evidence_RN2.astype(float)

        def of(standard: np.ndarray) -> "Calibration":
            shared = means + deviations * standard[:4]
            return cls(shared[:2], shared[2] + shared[3] * size_N + _OWN_DEVIATION * standard[4:])

        def loss_and_gradient(standard: np.ndarray) -> tuple[float, np.ndarray]:
            logits_RN = of(standard).logits(evidence_RN2)
            errors_RN = expit(logits_RN) - labels_RN
            errors_N = errors_RN.sum(0)
            shared = [*np.tensordot(errors_RN, evidence_RN2), errors_N.sum(), errors_N @ size_N]
            loss = np.logaddexp(0, logits_RN).sum() - logits_RN[labels_RN].sum() + standard @ standard / 2
            return loss, np.concatenate([deviations * shared, _OWN_DEVIATION * errors_N]) + standard

        def curvature(standard: np.ndarray) -> np.ndarray:
            probabilities_RN = of(standard)(evidence_RN2)
            weights_RN = probabilities_RN * (1 - probabilities_RN)
            columns = [*np.moveaxis(evidence_RN2, -1, 0), 1, size_N]
            inputs_RN4 = np.stack(np.broadcast_arrays(*columns), -1) * deviations
            weighted_RN4 = inputs_RN4 * weights_RN[..., None]
            mixed_N4 = _OWN_DEVIATION * weighted_RN4.sum(0)
            shared_44 = np.tensordot(weighted_RN4, inputs_RN4, ([0, 1], [0, 1]))
            own_NN = np.diag(_OWN_DEVIATION**2 * weights_RN.sum(0))
            return np.block([[shared_44, mixed_N4.T], [mixed_N4, own_NN]]) + np.eye(len(standard))

        # Newton's method: with many rows and classes, gradients alone take hundreds of steps.
        start = np.zeros(4 + len(size_N))
        return of(
            minimize(loss_and_gradient, start, method="trust-exact", jac=True, hess=curvature, tol=1e-3).x
        )

    def logits(self, evidence_QN2: np.ndarray) -> np.ndarray:
        return evidence_QN2 @ self.weights_2 + self.bias_N

    def __call__(self, evidence_QN2: np.ndarray) -> np.ndarray:
        return expit(self.logits(evidence_QN2))


def thresholds(probabilities_RN: np.ndarray, *, recall: float | None = None) -> np.ndarray:
    """[N]: for the best F1, or for the most precision at a `recall`.

    Hits are counted by their probabilities, since a rare class's few labels would mostly add noise.
    """
    chosen_CN = _sums_above(probabilities_RN, np.ones_like(probabilities_RN))
    hits_CN = _sums_above(probabilities_RN, probabilities_RN)
    all_hits_N, candidates_C1 = probabilities_RN.sum(0).clip(1e-9), _THRESHOLDS[:, None]
    if recall is not None:
        return np.where(hits_CN >= recall * all_hits_N, candidates_C1, _THRESHOLDS[0]).max(0)
    # A row is worth choosing if its probability is over half of the best F1 (Lipton et al., 2014).
    return ((2 * hits_CN / (chosen_CN + all_hits_N)).max(0) / 2).clip(_LOWEST_FOR_F1)


def precise_thresholds(
    probabilities_RN: np.ndarray, labels_RN: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """[N] thresholds for the most recall at a `precision`, and for which classes the rows show it.

    Probabilities alone promise too much, so the true labels must agree, with a margin for their number.
    Where they do not, only a row that is as sure as was asked for gets the class.
    """
    chosen_CN, expected_CN, hits_CN = (
        _sums_above(probabilities_RN, each)
        for each in (np.ones_like(probabilities_RN), probabilities_RN, labels_RN)
    )
    prior_CN = expected_CN / chosen_CN.clip(1)
    weight_CN = chosen_CN + _PRIOR_ROWS
    mean_CN = (hits_CN + _PRIOR_ROWS * prior_CN) / weight_CN
    sure_CN = mean_CN - np.sqrt(mean_CN * (1 - mean_CN) / (weight_CN + 1))
    reaches_CN = (np.minimum(sure_CN, prior_CN) >= precision) & (chosen_CN >= _FEWEST_TO_PROMISE)
    reaches_CN &= _THRESHOLDS[:, None] >= min(precision, 0.5)  # a gap in few rows invites any lower one
    is_shown_N = reaches_CN.any(0)
    return np.where(is_shown_N, _THRESHOLDS[reaches_CN.argmax(0)], precision), is_shown_N


def _sums_above(probabilities_RN: np.ndarray, values_RN: np.ndarray) -> np.ndarray:
    """[C, N]: the sum of the values of the rows that reach each candidate threshold."""
    classes, cells = values_RN.shape[1], len(_THRESHOLDS) + 1
    cell_RN = _THRESHOLDS.searchsorted(probabilities_RN, "right") * classes + np.arange(classes)
    sums = np.bincount(cell_RN.ravel(), values_RN.ravel(), cells * classes).reshape(cells, classes)
    return sums[::-1].cumsum(0)[::-1][1:]
