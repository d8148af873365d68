import numpy as np
import pytest
from scipy.special import expit

from vhaf.metrics.answers import Answers
from vhaf.prediction.calibration import Calibration, thresholds, thresholds_for

BIASES = np.array([-1.0, -2, -3, -4])


def draw(rows, seed):
    """Evidence that is too sure of itself, and labels that follow known probabilities."""
    generator = np.random.default_rng(seed)
    evidence = generator.normal(size=(rows, len(BIASES), 2)) * [6, 0.3]
    truth = expit(evidence @ [0.4, 2] + BIASES)
    return evidence, generator.random(truth.shape) < truth, truth


@pytest.fixture(scope="module")
def scores():
    """On the rows of the fit, and on fresh ones with their labels."""
    (evidence, labels, _), (fresh, fresh_labels, _) = draw(3000, 0), draw(20_000, 1)
    calibration = Calibration.fit(evidence, labels, labels.sum(0))
    return calibration(evidence), calibration(fresh), fresh_labels


def test_the_true_probabilities_are_recovered(scores):
    evidence, labels, truth = draw(20_000, 1)
    assert np.abs(scores[1] - truth).mean() < 0.01
    raw, calibrated = (Answers(each, each > 0.5, labels) for each in (expit(evidence[..., 0]), scores[1]))
    assert calibrated.calibration_error < 0.02 < 0.2 < raw.calibration_error


@pytest.mark.parametrize("wanted", [0.6, 0.9])
def test_each_class_gets_the_precision_or_recall_that_is_asked_for(scores, wanted):
    left_out, fresh, labels = scores
    cuts, is_shown = thresholds_for("precision", wanted, left_out, draw(3000, 0)[1])
    reached = (((fresh >= cuts) & labels).sum(0) / (fresh >= cuts).sum(0))[is_shown]
    assert (
        len(reached) >= 2 and (wanted - 0.01 < reached).all() and (reached < max(wanted + 0.09, 0.85)).all()
    )
    chosen = fresh >= thresholds_for("recall", wanted, left_out, draw(3000, 0)[1])[0]
    np.testing.assert_allclose((chosen & labels).sum(0) / labels.sum(0), wanted + 0.04, atol=0.05)


def test_a_precision_is_not_promised_by_sure_scores_alone_or_by_few_rows():
    scores, labels = np.zeros((60, 3)), np.zeros((60, 3), bool)
    scores[:30, :2] = scores[:2, 2] = 0.97
    labels[:30, 0] = labels[:20, 1] = labels[:2, 2] = True
    assert thresholds_for("precision", 0.9, scores, labels)[1].tolist() == [True, False, False]


def test_a_precision_takes_the_top_of_a_gap_between_scores():
    scores = np.r_[np.full(60, 0.97), np.full(100, 0.02)][:, None]
    assert 0.96 < thresholds_for("precision", 0.9, scores, scores > 0.5)[0][0] <= 0.97


@pytest.mark.parametrize("rows", [10, 100, 1000])
def test_asking_for_more_recall_never_raises_a_threshold(rows):
    _, labels, truth = draw(rows, 2)
    cuts = [thresholds_for("recall", wanted, truth, labels)[0] for wanted in np.arange(0.05, 1, 0.02)]
    assert (np.diff(cuts, axis=0) <= 0).all()


def test_no_other_threshold_has_a_clearly_better_f1(scores):
    left_out, fresh, labels = scores
    best = np.max([Answers(fresh, fresh >= each, labels).f1_N for each in np.arange(0.05, 1, 0.05)], 0)
    np.testing.assert_allclose(Answers(fresh, fresh >= thresholds(left_out), labels).f1_N, best, atol=0.01)


def test_a_class_with_no_left_out_row_borrows_from_the_others():
    evidence, labels, _ = draw(300, 0)
    evidence[:, 0], labels[:, 0] = (-8, 0), False
    calibration = Calibration.fit(evidence, labels, np.array([1, 50, 30, 20]))
    assert calibration(np.full((1, 4, 2), (8, 1)))[0, 0] > thresholds(calibration(evidence))[0] > 0.05
