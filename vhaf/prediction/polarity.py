"""From a head's polarities to probabilities, and from those to a decision. Both are fitted on left-out rows.

Most reviews praise, so the likeliest polarity is seldom a complaint. The decision leans towards complaints
for as long as their F1 gains more than the accuracy loses.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from vhaf.data.polarity import NEGATIVE

# Normal priors, as (mean, deviation), for the scale of the head's logits and for each polarity's bias.
_PRIOR = np.array([(1.0, 0.4), (0.0, 1.5), (0.0, 1.5), (0.0, 1.5)])
_LEANINGS = np.linspace(0, 2.5, 26)[:, None] * (np.arange(3) == NEGATIVE)


def _logits(raw_3: np.ndarray) -> np.ndarray:
    return np.log(raw_3.astype(float).clip(1e-30))


@dataclass(frozen=True)
class PolarityCalibration:
    """The defaults leave the head's answers as they are."""

    scale_1: np.ndarray = field(default_factory=lambda: np.ones(1))
    bias_3: np.ndarray = field(default_factory=lambda: np.zeros(3))
    leaning_3: np.ndarray = field(default_factory=lambda: np.zeros(3))  # added to the logits, to decide

    @classmethod
    def fit(cls, raw_RN3: np.ndarray | None, polarity_RN: np.ndarray | None) -> Self:
        """Rows with no complaint among them would only teach it never to say one."""
        if raw_RN3 is None or polarity_RN is None or not (polarity_RN == NEGATIVE).any():
            return cls()
        logits_P3, truth_P3 = _logits(raw_RN3[polarity_RN >= 0]), np.eye(3)[polarity_RN[polarity_RN >= 0]]
        means, deviations = _PRIOR.T

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            found_P3, standard = (
                log_softmax(values[0] * logits_P3 + values[1:], -1),
                (values - means) / deviations,
            )
            errors_P3 = np.exp(found_P3) - truth_P3
            gradient = np.array([(errors_P3 * logits_P3).sum(), *errors_P3.sum(0)]) + standard / deviations
            return standard @ standard / 2 - (found_P3 * truth_P3).sum(), gradient

        # A scale of 0 or less would answer the same whatever the text.
        bounds = [(0.1, None), *[(None, None)] * 3]
        scale_1, bias_3 = np.split(minimize(loss_and_gradient, means, jac=True, bounds=bounds).x, [1])
        return cls(scale_1, bias_3, _best_leaning(scale_1 * logits_P3 + bias_3))

    def __call__(self, raw_RN3: np.ndarray) -> np.ndarray:
        """The probabilities."""
        return softmax(self.scale_1 * _logits(raw_RN3) + self.bias_3, -1)

    def decided(self, raw_RN3: np.ndarray) -> np.ndarray:
        return (self.scale_1 * _logits(raw_RN3) + self.bias_3 + self.leaning_3).argmax(-1)


def _best_leaning(logits_P3: np.ndarray) -> np.ndarray:
    """Hits are counted by their probabilities, since a few complaints would mostly add noise."""
    probabilities_P3 = softmax(logits_P3, -1)

    def worth(leaning_3: np.ndarray) -> float:
        said_P = (logits_P3 + leaning_3).argmax(-1)
        right_P, is_complaint_P = probabilities_P3[np.arange(len(said_P)), said_P], said_P == NEGATIVE
        f1 = 2 * right_P[is_complaint_P].sum() / (is_complaint_P.sum() + probabilities_P3[:, NEGATIVE].sum())
        return f1 + right_P.mean()

    return max(_LEANINGS, key=worth)
