"""From evidence to probabilities, and from probabilities to a threshold for each class.

Both are fitted on left-out rows, of which a rare class has few or none. So the classes share the weights
of the evidence and a trend in their size, and a class departs from these only as far as its rows insist.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import betainc, expit

# Normal priors, as (mean, deviation), for a class's logit a · head + b · ridge + c + d · log(its size).
_SHARED_PRIOR = np.array([(0.7, 0.3), (3.0, 2.0), (-1.5, 2.0), (0.0, 0.5)])
_OWN_DEVIATION = 0.7  # of each class's own c
_THRESHOLDS = expit(np.linspace(-7, 7, 141))
_LOWEST_FOR_F1 = 0.1  # or a class that was never recognised would be given to every row
# For a precision or a recall: the probabilities weigh as much as so many rows, and half an error is added.
_PRIOR_ROWS, _UNSEEN_ERRORS = 10, 0.5
_FEWEST_TO_PROMISE = 5
_RISK = 0.05  # at one threshold; the best of many is taken, which about doubles it
_LEAST_MISSED = 0.2  # of the misses that a recall allows, as the probabilities count them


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


def thresholds(probabilities_RN: np.ndarray) -> np.ndarray:
    """[N]: for the best F1.

    Hits are counted by their probabilities, since a rare class's few labels would mostly add noise.
    """
    chosen_CN = _sums_above(probabilities_RN, np.ones_like(probabilities_RN))
    hits_CN = _sums_above(probabilities_RN, probabilities_RN)
    # A row is worth choosing if its probability is over half of the best F1 (Lipton et al., 2014).
    best_N = (2 * hits_CN / (chosen_CN + probabilities_RN.sum(0).clip(1e-9))).max(0)
    return (best_N / 2).clip(_LOWEST_FOR_F1)


def thresholds_for(
    measure: Literal["precision", "recall"],
    wanted: float,
    probabilities_RN: np.ndarray,
    labels_RN: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """[N] thresholds that reach the `wanted` value nine times in ten, and for which classes the rows show it.

    The probabilities and the true labels must both reach it, the labels with a margin for their number.
    """
    chosen_CN, expected_CN, hits_CN = (
        _sums_above(probabilities_RN, each)
        for each in (np.ones_like(probabilities_RN), probabilities_RN, labels_RN)
    )
    if measure == "precision":
        rows_CN, prior_CN = chosen_CN, expected_CN / chosen_CN.clip(1)
    else:
        rows_CN, prior_CN = labels_RN.sum(0), expected_CN / probabilities_RN.sum(0).clip(1e-9)
    # Under a beta posterior, the chance that the true value is below the wanted one.
    right_CN = hits_CN + _PRIOR_ROWS * prior_CN
    risk_CN = betainc(right_CN.clip(1e-9), rows_CN + _PRIOR_ROWS - right_CN + _UNSEEN_ERRORS, wanted)
    reaches_CN = (risk_CN <= _RISK) & (prior_CN >= wanted)
    candidates_C1, is_enough_CN = _THRESHOLDS[:, None], rows_CN >= _FEWEST_TO_PROMISE
    if measure == "recall":
        # Few rows would drive the threshold down until every text had the class.
        is_ample_CN = 1 - prior_CN <= _LEAST_MISSED * (1 - wanted)
        lowest_N = np.where(is_ample_CN, candidates_C1, _THRESHOLDS[0]).max(0)
        reaches_CN &= is_enough_CN & (candidates_C1 >= lowest_N)
        return np.where(reaches_CN, candidates_C1, lowest_N).max(0), reaches_CN.any(0)
    # Only just below a row's score: the rows say nothing of a gap between them, where more errors may lie.
    is_at_a_row_CN = np.diff(chosen_CN, axis=0, append=0) < 0
    reaches_CN &= is_enough_CN & is_at_a_row_CN & (candidates_C1 >= min(wanted, 0.5))
    is_shown_N = reaches_CN.any(0)
    # Without evidence, only a row that is as sure as was asked for gets the class.
    return np.where(is_shown_N, _THRESHOLDS[reaches_CN.argmax(0)], wanted), is_shown_N


def _sums_above(probabilities_RN: np.ndarray, values_RN: np.ndarray) -> np.ndarray:
    """[C, N]: the sum of the values of the rows that reach each candidate threshold."""
    classes, cells = values_RN.shape[1], len(_THRESHOLDS) + 1
    cell_RN = _THRESHOLDS.searchsorted(probabilities_RN, "right") * classes + np.arange(classes)
    sums = np.bincount(cell_RN.ravel(), values_RN.ravel(), cells * classes).reshape(cells, classes)
    return sums[::-1].cumsum(0)[::-1][1:]
