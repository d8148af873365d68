"""From a head's polarities to probabilities, and from those to a decision. Both are fitted on left-out rows.

Where complaints are rare, the likeliest polarity misses them. So the decision leans towards complaints, as
far as serves their F1. Leaning away gained a point of that, and cost up to ten of recall.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from vhaf.data.polarity import NEGATIVE

# Normal priors, as (mean, deviation), for the scale of the head's logits and for each polarity's bias.
_PRIOR = np.array([(1.0, 0.4), (0.0, 1.5), (0.0, 1.5), (0.0, 1.5)])
_LEANINGS = np.linspace(0, 2, 21)
_BLUR = 0.5  # of each row's logit, or a few complaints would set the leaning by their luck


def _logits(raw_3: np.ndarray) -> np.ndarray:
    return np.log(raw_3.astype(float).clip(1e-30))


@dataclass(frozen=True)
class PolarityCalibration:
    """The defaults leave the head's answers as they are."""

    scale_1: np.ndarray = field(default_factory=lambda: np.ones(1))
    bias_3: np.ndarray = field(default_factory=lambda: np.zeros(3))
    leaning_3: np.ndarray = field(default_factory=lambda: np.zeros(3))  # added to the logits, to decide

    @classmethod
    def fit(cls, raw_RN3: np.ndarray, polarity_RN: np.ndarray) -> Self:
        """Rows with no complaint among them would only teach it never to say one."""
        if not (polarity_RN == NEGATIVE).any():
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
        return cls(*np.split(minimize(loss_and_gradient, means, jac=True, bounds=bounds).x, [1]))

    def leaning_for(self, raw_P3: np.ndarray, is_complaint_P: np.ndarray, complaints: int) -> Self:
        """On the P labels that were given, rightly or not, in rows that have so many `complaints`."""
        if not is_complaint_P.any():
            return self
        logits_P3 = _logits(self(raw_P3))
        lead_P = logits_P3[:, NEGATIVE] - np.delete(logits_P3, NEGATIVE, 1).max(1)
        said_CP = expit((lead_P + _LEANINGS[:, None]) / _BLUR)
        f1_C = 2 * said_CP @ is_complaint_P / (said_CP.sum(1) + complaints)
        return replace(self, leaning_3=_LEANINGS[f1_C.argmax()] * (np.arange(3) == NEGATIVE))

    def __call__(self, raw_RN3: np.ndarray) -> np.ndarray:
        """The probabilities."""
        return softmax(self.scale_1 * _logits(raw_RN3) + self.bias_3, -1)

    def decided(self, raw_RN3: np.ndarray) -> np.ndarray:
        return (self.scale_1 * _logits(raw_RN3) + self.bias_3 + self.leaning_3).argmax(-1)
