"""F1, AUC, average precision and shares on R rows and N classes, with their 95% intervals.

A class's few rows make its score biased as well as noisy. A mean over many classes takes the noise away and
leaves the bias, so each margin covers both. benchmarks/stated_confidence.py checks how often they hold.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chndtrix

from vhaf.metrics.estimates import Estimate

_PRIOR_ROWS = 3  # at the classes' mean, so that a class whose few rows are all right still has a spread
_SWAPS = 400


class Tally(NamedTuple):
    """Of each row, how many labels were found, missed and wrongly given. Micro-F1 has a single class."""

    hits_RN: np.ndarray
    misses_RN: np.ndarray
    extras_RN: np.ndarray

    def pooled(self) -> "Tally":
        return Tally(*(each.sum(1, keepdims=True) for each in self))

    def of_present_classes(self) -> "Tally":
        is_present_N = (self.hits_RN | self.misses_RN).any(0)
        return Tally(*(each[:, is_present_N] for each in self))

    @property
    def errors_RN(self) -> np.ndarray:
        return self.misses_RN + self.extras_RN


def f1(tally: Tally) -> Estimate:
    """The classes' mean. F1 is 2J / (1 + J), where J is the binomial share of hits among hits and errors."""
    hits_N, misses_N, extras_N = (each.sum(0) for each in tally)
    cases_N = hits_N + misses_N + extras_N
    seen_N, share_N = hits_N / cases_N, _shrunk(hits_N / cases_N, cases_N)
    # How far one more hit moves F1, which with few cases is not the tangent's slope.
    others_N = share_N * (cases_N - 1) / cases_N
    step_N = 2 / (1 + others_N) / (1 + others_N + 1 / cases_N) / cases_N
    # By row, since a hard row is hard for all of its classes.
    pull_R = tally.hits_RN @ (step_N * (1 - seen_N)) - tally.errors_RN @ (step_N * seen_N)
    unseen_N = share_N * (1 - share_N) - seen_N * (1 - seen_N)
    variance = pull_R @ pull_R + max(step_N**2 @ (cases_N * unseen_N), 0)
    # F1 is concave in J, which lowers it. A class with nothing but extras is left out, which raises it.
    true_N = 2 * share_N / (1 + share_N)
    left_out_N = ((1 - share_N) * (extras_N + 1) / (extras_N + misses_N + 2)) ** cases_N
    expected_N = (true_N - step_N * share_N * (1 - share_N) / (1 + share_N)) / (1 - left_out_N)
    margin = _margin(variance**0.5 / len(cases_N), (expected_N - true_N).mean())
    half_step = float(step_N.mean() / len(cases_N) / 2)  # the correction for continuity
    return Estimate(float(_mean_f1(hits_N, misses_N + extras_N)), margin + half_step)


def f1_gain(new: Tally, old: Tally, *, is_same_model: bool) -> Estimate:
    """Its spread is that of swapping the two models' answers in random rows, as in a permutation test."""
    generator = np.random.default_rng(0)
    is_swapped_SR = generator.integers(2, size=(_SWAPS, len(new.hits_RN)), dtype=np.int32).astype(np.float32)
    new_2RN, old_2RN = (np.array([each.hits_RN, each.errors_RN], np.float32) for each in (new, old))
    new_21N, old_21N = new_2RN.sum(1, float, keepdims=True), old_2RN.sum(1, float, keepdims=True)
    moved_2SN = is_swapped_SR @ (new_2RN - old_2RN)
    gains_S = _mean_f1(*(new_21N - moved_2SN)) - _mean_f1(*(old_21N + moved_2SN))
    # Two models that agree on these rows may still differ on the next one.
    cases_N = (new_21N + old_21N).sum((0, 1)) / 2
    one_row = 0 if is_same_model else np.mean(1 / cases_N) / len(cases_N) / cases_N.sum()
    gain = (_mean_f1(*new_21N) - _mean_f1(*old_21N)).item()
    return Estimate(gain, _margin(np.sqrt(np.mean(gains_S**2) + one_row)))


def share(is_right_R: np.ndarray) -> Estimate:
    """With Agresti and Coull's interval, widened to stand evenly about the plain share."""
    plain, centre = is_right_R.sum() / max(len(is_right_R), 1), (is_right_R.sum() + 2) / (len(is_right_R) + 4)
    return Estimate(
        float(plain), _margin(np.sqrt(centre * (1 - centre) / (len(is_right_R) + 4)), plain - centre)
    )


class Rankings(NamedTuple):
    """Of the C classes that some rows have and some lack."""

    columns_C: np.ndarray
    auc_C: np.ndarray
    ap_C: np.ndarray
    having_C: np.ndarray
    lacking_C: np.ndarray
    # The precision at a row counts that row itself, which flatters a rare class. This is average precision
    # without it, in which the share `first_C` of the rows has no row above it, and counts as 0.
    others_ap_C: np.ndarray
    first_C: np.ndarray

    @classmethod
    def of(cls, scores_RN: np.ndarray, labels_RN: np.ndarray) -> "Rankings":
        columns_C = np.flatnonzero(labels_RN.any(0) & ~labels_RN.all(0))
        each_C6 = np.array([_ranking(scores_RN[:, n], labels_RN[:, n]) for n in columns_C]).reshape(-1, 6)
        return cls(columns_C, *each_C6.T)

    @property
    def auc(self) -> Estimate:
        """With the variance of Hanley and McNeil (1982)."""
        # One pair in the wrong order, or a perfect ranking of a few rows would seem certain.
        pairs_C = self.having_C * self.lacking_C
        auc_C = _shrunk(self.auc_C, pairs_C, 1)
        shared_C = (self.having_C - 1) * (1 - auc_C) / (2 - auc_C) + (self.lacking_C - 1) * auc_C / (
            1 + auc_C
        )
        variance = (auc_C * (1 - auc_C) * (1 + shared_C) / pairs_C).sum()
        return Estimate(float(self.auc_C.mean()), _margin(variance**0.5 / len(auc_C)))

    @property
    def ap(self) -> Estimate:
        """With the binomial variance of Boyd et al. (2013)."""
        usual = np.mean([*self.ap_C, 0, 1])
        fair_C = self.others_ap_C + self.first_C * (usual + (1 - usual) * (1 - 1 / self.having_C))
        ap_C = _shrunk(self.ap_C, self.having_C, 1)
        variance = (ap_C * (1 - ap_C) / self.having_C).sum()
        return Estimate(
            float(self.ap_C.mean()), _margin(variance**0.5 / len(ap_C), (self.ap_C - fair_C).mean())
        )


def _ranking(scores_R: np.ndarray, labels_R: np.ndarray) -> tuple[float, ...]:
    """One class's part of `Rankings`. A tie counts half in the AUC."""
    having, lacking = np.sort(scores_R[labels_R]), np.sort(scores_R[~labels_R])
    below, not_above = lacking.searchsorted(having, "left"), lacking.searchsorted(having, "right")
    auc = (below + not_above).mean() / 2 / len(lacking)
    hits = len(having) - having.searchsorted(having, "left")
    chosen = hits + len(lacking) - below
    others_ap = ((hits - 1) / np.maximum(chosen - 1, 1)).mean()
    return auc, (hits / chosen).mean(), len(having), len(lacking), others_ap, (chosen == 1).mean()


def _mean_f1(hits_N: np.ndarray, errors_N: np.ndarray) -> np.ndarray:
    return (2 * hits_N / (2 * hits_N + errors_N)).mean(-1)


def _shrunk(shares_N: np.ndarray, rows_N: np.ndarray, prior_rows: float = _PRIOR_ROWS) -> np.ndarray:
    return (shares_N * rows_N + prior_rows * np.mean([*shares_N, 0, 1])) / (rows_N + prior_rows)


def _margin(error: float, bias: float = 0) -> float:
    """The distance from the truth within which a normal estimate falls 95 times in 100."""
    return float(error * chndtrix(0.95, 1, (bias / error) ** 2) ** 0.5) if error else 0.0
