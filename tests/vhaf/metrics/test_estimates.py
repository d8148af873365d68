import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from vhaf.metrics.estimates import Estimate, macro_auc, macro_f1


def random_labels(generator):
    labels = generator.random((6, 12, 4)) < 0.3
    labels[:, 0], labels[:, 1] = True, False
    return labels


@pytest.mark.parametrize("levels", [1, 3, 10**9], ids=["all tied", "many ties", "no ties"])
def test_auc_is_scikit_learns(levels):
    generator = np.random.default_rng(levels)
    labels = random_labels(generator)
    scores = generator.integers(levels, size=labels.shape).astype(float)
    expected = [roc_auc_score(y, s, average="macro") for y, s in zip(labels, scores, strict=True)]
    assert macro_auc(scores, labels) == pytest.approx(expected)


@pytest.mark.parametrize("everywhere", [True, False])
def test_a_class_with_one_kind_of_query_is_left_out_of_the_auc(everywhere):
    generator = np.random.default_rng(0)
    labels = random_labels(generator)
    scores = generator.random(labels.shape)
    labels[..., 0] = everywhere
    assert macro_auc(scores, labels) == pytest.approx(macro_auc(scores[..., 1:], labels[..., 1:]))


def test_an_episode_with_no_negative_has_no_auc():
    assert np.isnan(macro_auc(np.zeros((1, 4, 2)), np.ones((1, 4, 2), dtype=bool))).all()


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_f1_is_scikit_learns(rate):
    generator = np.random.default_rng(0)
    labels = random_labels(generator)
    labels[0, :, 0] = False
    predicted = generator.random(labels.shape) < rate
    expected = [
        f1_score(y, p, average="macro", zero_division=0) for y, p in zip(labels, predicted, strict=True)
    ]
    assert macro_f1(predicted, labels) == pytest.approx(expected)


def test_the_margin_is_students_over_the_scored_episodes():
    estimate = Estimate.of(np.array([0.7, np.nan, 0.9]))
    assert (estimate.mean, estimate.margin) == pytest.approx((0.8, 1.2706), abs=1e-4)


def test_one_episode_has_no_margin():
    assert str(Estimate.of(np.array([0.5]))) == "50.00% ± 0.00"
