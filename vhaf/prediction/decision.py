"""The decision rule: each class is decided on its own, so a sentence can get many labels or none.

A paper's head compares a sentence with each class's examples, and never learns from the sentences that lack
the class. So its opinion is only the start: a ridge regression on the sentence vectors, fitted to the whole
support set, corrects it. Leaving each example out of that regression then places the thresholds.

R rows are fitted, Q are decided; N classes; F features. The constants were chosen on validation classes.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from vhaf.encoder.encoded import EncodedTexts
from vhaf.models.features import features, token_features

HEAD_WEIGHT = 0.5
LABEL_TEXT_WEIGHT = 3.0  # in the regression, where a sentence weighs 1
RIDGE_PENALTY = 0.1
THRESHOLD_FLOOR = 0.25
THRESHOLD_SLOPE = 0.25
NAME_ONLY_THRESHOLD = 0.15
SPARED_SHARE = 0.25  # of the rows that are unknown for a class, at most so many do not count against it
SCORE_WIDTH = 0.1  # so far above its threshold, a class scores 0.73; no label depends on it
_DEVIATIONS_PER_MEDIAN_DEVIATION = 1.4826  # of a normal distribution


class Evidence(NamedTuple):
    head_QN: Tensor  # the head's scores before the softmax
    views_QVD: Tensor


class DecisionRule:
    def __init__(
        self, evidence: Evidence, labels_RN: Tensor, is_label_text_R: Tensor, *, from_log_odds: bool = False
    ) -> None:
        """An example's head score must come from its class made without it."""
        self._from_log_odds = from_log_odds
        # Medians, because VHAF's divergences have a long tail.
        absent = evidence.head_QN[~labels_RN]
        self._absent_score = absent.median()
        deviation = (absent - self._absent_score).abs().median()
        self._absent_spread = (_DEVIATIONS_PER_MEDIAN_DEVIATION * deviation).clamp(min=1e-6)
        self._centres_VD = evidence.views_QVD.mean(0)

        targets_RN = labels_RN.double()
        missed_RN = targets_RN - self._head_opinion(evidence.head_QN)
        weights_R = torch.where(is_label_text_R, LABEL_TEXT_WEIGHT, 1.0)
        self._coefficients_FN, errors_RN = ridge(self._features(evidence), missed_RN, weights_R)
        self._thresholds_N = thresholds(targets_RN - errors_RN, labels_RN & ~is_label_text_R[:, None])

    def scores(self, evidence: Evidence) -> Tensor:
        """[Q, N], between 0 and 1, and 0.5 at the class's threshold."""
        values_QN = self._head_opinion(evidence.head_QN) + self._features(evidence) @ self._coefficients_FN
        return ((values_QN - self._thresholds_N) / SCORE_WIDTH).sigmoid()

    def contributions(
        self, head_N: Tensor, attention_NT: Tensor, kinds: list[EncodedTexts], text: str
    ) -> Tensor:
        """[N, T]: what each token of one sentence adds to each class. The head's part goes by attention."""
        features_TF = token_features(kinds, text, self._centres_VD)
        head_NT = self._head_opinion(head_N[None]).T * attention_NT[:, : len(features_TF)]
        return head_NT + (features_TF @ self._coefficients_FN[:-1]).T

    def _head_opinion(self, head_QN: Tensor) -> Tensor:
        """The papers' softmax, on one scale for every model, and with "none" as one more class."""
        if self._from_log_odds:  # each class on its own, with no need of either
            return HEAD_WEIGHT * head_QN.double().sigmoid()
        standard_QN = (head_QN.double() - self._absent_score) / self._absent_spread
        return HEAD_WEIGHT * pad(standard_QN, (0, 1)).softmax(-1)[:, :-1]

    def _features(self, evidence: Evidence) -> Tensor:
        return features(evidence.views_QVD, self._centres_VD)


def ridge(features_RF: Tensor, targets_RN: Tensor, weights_R: Tensor) -> tuple[Tensor, Tensor]:
    """The coefficients [F, N], and the error [R, N] on each row of a fit to all the other rows."""
    if len(features_RF) > features_RF.shape[1]:
        weighted_RF = features_RF * weights_R.double()[:, None]
        gram_FF = weighted_RF.T @ features_RF
        gram_FF.diagonal().add_(RIDGE_PENALTY)
        solved_FR = torch.cholesky_solve(weighted_RF.T, torch.linalg.cholesky(gram_FF))
        coefficients_FN, leverage_R = solved_FR @ targets_RN, torch.einsum("rf,fr->r", features_RF, solved_FR)
        return coefficients_FN, (targets_RN - features_RF @ coefficients_FN) / (1 - leverage_R)[:, None]
    # The dual form, whose inverse gives every error at once.
    gram_RR = features_RF @ features_RF.T
    gram_RR.diagonal().add_(RIDGE_PENALTY / weights_R.double())
    inverse_RR = torch.cholesky_inverse(torch.linalg.cholesky(gram_RR))
    dual_RN = inverse_RR @ targets_RN
    return features_RF.T @ dual_RN, dual_RN / inverse_RR.diagonal()[:, None]


def thresholds(left_out_RN: Tensor, examples_RN: Tensor) -> Tensor:
    """[N]. The better a class's examples are recognised when left out, the more is asked of a new text."""
    typical_N = (left_out_RN * examples_RN).sum(0) / examples_RN.sum(0)
    fitted_N = THRESHOLD_FLOOR + THRESHOLD_SLOPE * typical_N.clamp(0, 1)
    return torch.where(examples_RN.any(0), fitted_N, NAME_ONLY_THRESHOLD)


def rule_with_unknown(
    evidence: Evidence,
    labels_RN: Tensor,
    is_label_text_R: Tensor,
    is_unknown_R: Tensor,
    *,
    from_log_odds: bool = False,
) -> DecisionRule:
    """A new class's few examples show little of what it is not. So it also learns from the rows that were not
    labelled for it, but for those that look the most like it."""

    def fitted(kept_R: Tensor) -> DecisionRule:
        return DecisionRule(
            Evidence(*(part[kept_R] for part in evidence)),
            labels_RN[kept_R],
            is_label_text_R[kept_R],
            from_log_odds=from_log_odds,
        )

    rule = fitted(~is_unknown_R)
    if not is_unknown_R.any():
        return rule
    likeness_R = rule.scores(evidence).amax(1)
    least = likeness_R[is_unknown_R].quantile(1 - SPARED_SHARE).clamp(min=0.5)
    return fitted(~is_unknown_R | (likeness_R < least))
