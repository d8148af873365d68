import numpy as np
import pytest
from scipy import stats

from tuning.comparison.statistics import Figure, paired_p


def test_with_one_seed_it_is_the_usual_paired_test():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    figure = Figure.of({0: first}, {0: second})
    assert (figure.deviation, figure.p) == (None, pytest.approx(stats.ttest_rel(first, second).pvalue))


def test_a_lucky_seed_is_seldom_a_better_method_and_a_real_lead_is_found():
    random = np.random.default_rng(0)

    def share_found(lead):
        draws = (lead + random.normal(size=(3, 1)) + random.normal(0, 5, (3, 600)) for _ in range(500))
        return np.mean([paired_p(each) < 0.05 for each in draws])

    assert share_found(0) < 0.1
    assert share_found(5) > 0.9


def test_only_shared_seeds_are_paired_and_episodes_without_a_score_are_left_out():
    own = {0: np.array([1, 1, np.nan]), 1: np.array([3, 3, np.nan])}
    figure = Figure.of(own, {1: np.array([1, 2, np.nan]), 2: np.zeros(3)})
    assert (figure.mean, figure.deviation, figure.difference) == (2, pytest.approx(2**0.5), 1.5)


def test_equal_scores_do_not_differ():
    assert paired_p(np.zeros((3, 5))) == 1
