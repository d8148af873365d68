import itertools

import numpy as np
import pytest
import torch
from scipy.special import softmax

import vhaf
from tests.vhaf.helpers import CPU
from tests.vhaf.training.cases import judged_rows, save_trained, split_of
from vhaf.data.polarity import POLARITIES
from vhaf.metrics.answers import Answers, answers_of
from vhaf.metrics.serving import left_out_answers
from vhaf.models.config import MINILM
from vhaf.prediction.evidence import polarity_reader
from vhaf.prediction.from_training import LeftOut
from vhaf.prediction.model_folder import load_model, read_fitted
from vhaf.prediction.polarity import PolarityCalibration
from vhaf.training.own_classes import evidence_of


def timid_head(seed, rows):
    """5% of the labels are complaints and none is neutral. The head ranks them well, and says few."""
    generator = np.random.default_rng(seed)
    truth_R1 = np.where(generator.random((rows, 1)) < 0.05, 0, 2)
    against_R1 = generator.normal(-6, 1.5, (rows, 1)) + 4 * (truth_R1 == 0)
    return softmax(np.stack([against_R1, against_R1 * 0 - 2, against_R1 * 0], -1), -1), truth_R1


def calibrated(raw_R13, truth_R1):
    """Every row is given its one class, which it has unless its polarity is -2."""
    left_out = LeftOut(np.arange(len(truth_R1)), truth_R1 > -2, None, truth_R1.clip(-1), raw_R13)
    return left_out.polarity_calibration(np.full(truth_R1.shape, 0.9))


def figures(truth_R1, said_R1):
    has_R1 = np.ones_like(truth_R1, bool)
    return Answers(has_R1, has_R1, has_R1, truth_R1, said_R1).polarity_figures("")


@pytest.mark.parametrize("seed", range(5))
def test_a_decision_fitted_on_few_rows_finds_the_complaints_that_the_likeliest_polarity_misses(seed):
    fitted, (raw_R13, truth_R1) = calibrated(*timid_head(seed, 300)), timid_head(99, 20_000)
    plain, decided = (figures(truth_R1, each.decided(raw_R13)) for each in (PolarityCalibration(), fitted))
    assert plain["complaint_f1"] < 0.2 < 0.55 < decided["complaint_f1"]
    assert fitted(raw_R13)[..., 0].mean() == pytest.approx((timid_head(seed, 300)[1] == 0).mean(), abs=0.015)


def test_it_leans_less_where_wrongly_given_aspects_would_become_complaints():
    raw_R13, truth_R1 = timid_head(0, 3000)
    is_wrong_R1 = (truth_R1 == 0) & (np.arange(3000) % 2 == 0)[:, None] & (raw_R13[..., 0] < 0.1)
    sure, misled = (calibrated(raw_R13, np.where(is_wrong_R1, kind, truth_R1)) for kind in (-1, -2))
    assert sure.leaning_3[0] > misled.leaning_3[0] >= 0


def test_left_out_rows_with_no_complaint_do_not_switch_complaints_off():
    raw_R13, truth_R1 = timid_head(0, 300)
    fitted = calibrated(raw_R13, np.where(truth_R1 == 0, -1, truth_R1))
    assert fitted.decided(np.array([[[0.6, 0.1, 0.3]]])).item() == 0


def test_leaning_decides_a_doubtful_sentence_without_making_it_seem_sure(judging_model):
    detector = load_model(judging_model, CPU)
    detector.load_trainable(read_fitted(judging_model).weights)
    leaning = PolarityCalibration(np.array([0.05]), np.zeros(3), np.array([2.5, 0, 0]))
    with torch.no_grad():
        found_N3 = polarity_reader(detector, leaning)(
            detector.encoder(["good screen"]).tokens([["good screen"]])
        )[0]
    assert (found_N3.argmax(-1) == 0).all() and found_N3.max() < 0.5


def test_a_complaint_is_found_only_with_its_aspect():
    labels = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [0, 1]], bool)
    chosen = np.array([[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]], bool)
    truth = np.array([[0, -1], [0, -1], [2, -1], [-1, -1], [-1, 2]])
    found = Answers(chosen, chosen, labels, truth, np.zeros_like(truth))
    shares = [found.polarity_figures("")[f"complaint_{name}"] for name in ("precision", "recall", "f1")]
    assert shares == pytest.approx([1 / 4, 1 / 2, 1 / 3]) and not found.finds_no_complaints
    silent = Answers(chosen, chosen, labels, truth, np.full_like(truth, 2))
    assert silent.finds_no_complaints and silent.polarity_figures("")["complaint_f1"] == 0
    has = np.ones((20, 1), bool)
    assert Answers(has, has, has, has * 0, 2 * (np.arange(20) > 0)[:, None]).finds_no_complaints
    praised = silent.where(np.arange(5) >= 2)
    assert not praised.finds_no_complaints and "complaint_f1" not in praised.polarity_figures("")


def test_the_decision_that_was_scored_on_left_out_rows_is_the_one_that_is_served(tiny_bert, tmp_path):
    rows = [row for at, row in enumerate(judged_rows(400)) if "good" in row[0] or at % 6 == 0]
    fitted = read_fitted(save_trained(tiny_bert, tmp_path, rows, 25, polarity_weight=0.3))
    scored = left_out_answers(fitted)
    assert (scored.said_RN != fitted.left_out.polarity_RN3.argmax(-1))[scored.chosen_RN].any()
    served = answers_of(
        vhaf.load(tmp_path).classifier(), split_of(rows, folds=1, val_share=0.5).folds.validation
    )
    assert (served.said_RN == scored.said_RN)[served.chosen_RN].all()


def test_a_short_review_is_left_out_with_the_polarities_that_are_served(judging_model):
    pairs = itertools.pairwise(text for text, _ in judged_rows(100, seed=5))
    texts, fitted = [f"{first}! {second}!" for first, second in pairs], read_fitted(judging_model)
    (detector := load_model(judging_model, CPU)).load_trainable(fitted.weights)
    said_RN = fitted.polarity.decided(evidence_of(detector, fitted.summary, texts)[..., 2:])
    classifier = vhaf.load(judging_model, exact=True).classifier()
    agrees = [
        POLARITIES[said_N[classifier.classes.index(name)]] == served
        for said_N, found in zip(said_RN, classifier.predict(texts), strict=True)
        for name, served in found.polarity.items()
        if served != "mixed"
    ]
    assert len(agrees) > 50 and np.mean(agrees) > 0.98


def test_a_real_encoder_knows_complaints_from_praise_before_any_update(cached_model, tmp_path):
    cached_model(MINILM)
    save_trained(MINILM, tmp_path, judged_rows(40), 0, polarity_weight=0.3, frozen_layers=6)
    texts = [
        "The battery is useless",
        "A dreadful, flickering screen",
        "What a lovely screen",
        "Superb price",
    ]
    found = [each.polarity["display"] for each in vhaf.load(tmp_path).predict(texts, threshold=0)]
    assert found == ["negative", "negative", "positive", "positive"]
