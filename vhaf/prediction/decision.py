"""The decision rule for a support set: each class is decided on its own, so a sentence can get any number.

A paper's head compares a sentence with each class's examples, and never learns from the sentences that lack
the class. So its probability is only the start: a regression, fitted to the whole support set, corrects it.
Leaving each example out of that regression then places the thresholds.

R rows are fitted, Q are decided; N classes. The constants were chosen on validation classes.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vhaf.encoder.encoded import Tokens
from vhaf.prediction.calibration import Calibration
from vhaf.prediction.evidence import Evidence
from vhaf.prediction.head_scores import HeadProbability, Scorer
from vhaf.prediction.regression import Ridge, WeightedRows

HEAD_WEIGHT = 0.5
LABEL_TEXT_WEIGHT = 3.0  # in the regression, where a sentence weighs 1
RIDGE_PENALTY = 0.1
THRESHOLD_FLOOR = 0.25
THRESHOLD_SLOPE = 0.25
NAME_ONLY_THRESHOLD = 0.15
SPARED_SHARE = 0.25  # of the rows that are unknown for a class, at most so many do not count against it
SCORE_WIDTH = 0.1  # so far above its threshold, a class scores 0.73; no label depends on it


class SupportRows(NamedTuple):
    raw_RN: Tensor  # the head's scores. An example's comes from its class made without it.
    views_RVD: Tensor
    labels_RN: Tensor
    is_label_text_R: Tensor

    def where(self, kept_R: Tensor) -> "SupportRows":
        return SupportRows(*(part[kept_R] for part in self))


class DecisionRule:
    def __init__(self, rows: SupportRows, *, from_log_odds: bool = False) -> None:
        self._probability = HeadProbability(rows.raw_RN[~rows.labels_RN], from_log_odds=from_log_odds)
        targets_RN = rows.labels_RN.double()
        missed = WeightedRows(
            rows.views_RVD,
            targets_RN - HEAD_WEIGHT * self._probability(rows.raw_RN),
            torch.where(rows.is_label_text_R, LABEL_TEXT_WEIGHT, 1.0),
        )
        ridge = Ridge([missed], rows.views_RVD.mean(0), RIDGE_PENALTY)
        left_out_RN = targets_RN - ridge.left_out_errors(missed)
        thresholds_N = thresholds(left_out_RN, rows.labels_RN & ~rows.is_label_text_R[:, None])
        self.regression = ridge.regression
        # A class scores 0.5 at its threshold.
        self.calibration = Calibration(
            np.array([HEAD_WEIGHT, 1]) / SCORE_WIDTH, -thresholds_N.numpy() / SCORE_WIDTH
        )

    def evidence(self, scorer: Scorer) -> Evidence:
        def head(states: Tokens) -> tuple[Tensor, Tensor]:
            raw_QN, attention_QNT = scorer(states)
            return self._probability(raw_QN), attention_QNT

        return Evidence(head, self.regression)

    def scores(self, raw_QN: Tensor, views_QVD: Tensor) -> Tensor:
        evidence_QN2 = torch.stack([self._probability(raw_QN), self.regression(views_QVD)], -1)
        return torch.from_numpy(self.calibration(evidence_QN2.numpy()))


def thresholds(left_out_RN: Tensor, examples_RN: Tensor) -> Tensor:
    """[N]. The better a class's examples are recognised when left out, the more is asked of a new text."""
    typical_N = (left_out_RN * examples_RN).sum(0) / examples_RN.sum(0)
    fitted_N = THRESHOLD_FLOOR + THRESHOLD_SLOPE * typical_N.clamp(0, 1)
    return torch.where(examples_RN.any(0), fitted_N, NAME_ONLY_THRESHOLD)


def rule_with_unknown(rows: SupportRows, is_unknown_R: Tensor, *, from_log_odds: bool) -> DecisionRule:
    """A new class's few examples show little of what it is not. So it also learns from the rows that were not
    labelled for it, but for those that look the most like it."""
    rule = DecisionRule(rows.where(~is_unknown_R), from_log_odds=from_log_odds)
    if not is_unknown_R.any():
        return rule
    likeness_R = rule.scores(rows.raw_RN, rows.views_RVD).amax(1)
    least = likeness_R[is_unknown_R].quantile(1 - SPARED_SHARE).clamp(min=0.5)
    return DecisionRule(rows.where(~is_unknown_R | (likeness_R < least)), from_log_odds=from_log_odds)
