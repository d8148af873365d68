import numpy as np
import pytest
from scipy.special import expit

from vhaf.metrics.answers import Answers
from vhaf.prediction.calibration import Calibration, precise_thresholds, thresholds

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
    cuts, is_shown = precise_thresholds(left_out, draw(3000, 0)[1], wanted)
    reached = (((fresh >= cuts) & labels).sum(0) / (fresh >= cuts).sum(0))[is_shown]
    assert (
        len(reached) >= 3 and (wanted - 0.01 < reached).all() and (reached < max(wanted + 0.09, 0.85)).all()
    )
    chosen = fresh >= thresholds(left_out, recall=wanted)
    np.testing.assert_allclose((chosen & labels).sum(0) / labels.sum(0), wanted, atol=0.05)


def test_a_precision_is_not_promised_by_sure_scores_alone_or_by_few_rows():
    scores, labels = np.zeros((60, 3)), np.zeros((60, 3), bool)
    scores[:30, :2] = scores[:2, 2] = 0.97
    labels[:30, 0] = labels[:20, 1] = labels[:2, 2] = True
    assert precise_thresholds(scores, labels, 0.9)[1].tolist() == [True, False, False]


def test_no_other_threshold_has_a_clearly_better_f1(scores):
    left_out, fresh, labels = scores
    best = np.max([Answers(fresh, fresh >= each, labels).f1_N for each in np.arange(0.05, 1, 0.05)], 0)
    np.testing.assert_allclose(Answers(fresh, fresh >= thresholds(left_out), labels).f1_N, best, atol=0.01)


def test_a_class_with_no_left_out_row_borrows_from_the_others():
    evidence, labels, _ = draw(300, 0)
    evidence[:, 0], labels[:, 0] = (-8, 0), False
    calibration = Calibration.fit(evidence, labels, np.array([1, 50, 30, 20]))
    assert calibration(np.full((1, 4, 2), (8, 1)))[0, 0] > thresholds(calibration(evidence))[0] > 0.05
