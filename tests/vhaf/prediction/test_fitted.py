import json
import shutil

import numpy as np
import pytest

import vhaf
from tests.vhaf.helpers import CPU, forbid_network
from tests.vhaf.prediction.cases import save_untrained, score_table
from tests.vhaf.training.cases import KEYWORDS, evidence_with, keyword_rows, save_trained
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.metrics.answers import answers_of
from vhaf.prediction.model_folder import load_model, read_fitted

FRESH = Rows.of(keyword_rows(40, seed=1), list(KEYWORDS))
FOOD = [{"text": text, "labels": names} for text, names in keyword_rows(20, 2, {"Food": "food"}, 0.5)]


@pytest.fixture(scope="module")
def own(fitted_model):
    return vhaf.load(fitted_model)


def test_a_moved_folder_knows_its_classes_with_no_network(fitted_model, tmp_path, monkeypatch):
    forbid_network(monkeypatch)
    model = vhaf.load(shutil.copytree(fitted_model, tmp_path / "moved"))
    assert model.classes == list(KEYWORDS)
    assert answers_of(model.classifier(), FRESH).macro_f1.mean > 0.95


def test_predict_says_what_a_search_scores(own, fitted_model):
    fitted = read_fitted(fitted_model)
    evidence = evidence_with(fitted, load_model(fitted_model, CPU), FRESH.texts)
    np.testing.assert_allclose(score_table(own.predict(FRESH.texts)), fitted.calibration(evidence), atol=1e-5)


@pytest.mark.parametrize("model", ["vhaf", "proto-slwla", "lpn"])
def test_a_few_shot_head_serves_own_classes_with_its_training_rows_as_support(tiny_bert, tmp_path, model):
    rows = keyword_rows(120)
    served = vhaf.load(save_trained(tiny_bert, tmp_path, rows, 10, model=model))
    assert set(read_fitted(tmp_path).summary.support.texts) <= dict(rows).keys()
    assert answers_of(served.classifier(), FRESH).macro_f1.mean > 0.9
    assert next(served.predict(["the price was very so"], True)).explanation["cost"][0]["word"] == "price"


def test_a_text_scores_the_same_alone_and_a_blank_one_gets_nothing(own):
    *together, blank = own.predict([*FRESH.texts[:5], " "])
    alone = [next(own.predict([text])) for text in FRESH.texts[:5]]
    np.testing.assert_allclose(score_table(together), score_table(alone), atol=1e-4)
    assert (blank.labels, set(blank.scores.values())) == ([], {0})


def test_the_keyword_explains_its_class(own):
    (found,) = own.predict(["the price was very so"], explain=True)
    assert found.explanation["cost"][0]["word"] == "price"


def test_one_added_class_is_the_untrained_encoders_and_leaves_the_others_alone(own, tiny_bert, tmp_path):
    texts = [*FRESH.texts, "the food was very so"]
    added = own.with_support(FOOD)
    *_, last = found = list(added.predict(texts, explain=True))
    assert (added.classes, last.labels) == (["Food", *KEYWORDS], ["Food"])
    np.testing.assert_array_equal(score_table(found)[:, 1:], score_table(own.predict(texts)))
    other = vhaf.load(save_other(tiny_bert, tmp_path)).with_support(FOOD)
    np.testing.assert_array_equal(score_table(found)[:, 0], score_table(other.predict(texts))[:, 0])


def save_other(encoder, folder):
    return save_trained(encoder, folder, keyword_rows(60, seed=3), episodes=0)


def test_examples_of_a_known_class_add_no_second_one(own):
    assert own.with_support([{"text": "so very", "labels": ["COST"]}]).classes == own.classes


def test_a_target_moves_the_thresholds_and_not_the_scores(own):
    lower, higher = (own.with_target(recall=each).classifier() for each in (0.99, 0.3))
    assert all(lower.thresholds[name] < higher.thresholds[name] for name in own.classes)
    np.testing.assert_array_equal(
        score_table(lower.predict(FRESH.texts)), score_table(own.predict(FRESH.texts))
    )


@pytest.mark.parametrize(
    "target", [{}, {"precision": 90}, {"recall": 0}, {"precision": 0.9, "recall": 0.9}], ids=str
)
def test_a_bad_target_is_refused(own, target):
    with pytest.raises(InputError, match="a precision or"):
        own.with_target(**target)


def test_an_episodic_model_says_that_it_knows_no_classes(tiny_bert, tmp_path):
    model = vhaf.load(save_untrained(tiny_bert, tmp_path))
    assert model.classes == []
    with pytest.raises(InputError, match="give it a support set"):
        model.predict(["a text"])


def test_a_manifest_with_other_classes_is_refused(fitted_model, tmp_path):
    path = shutil.copytree(fitted_model, tmp_path / "copy") / "model.json"
    manifest = json.loads(path.read_bytes())
    assert manifest["format"] == 4
    manifest["own"]["classes"].pop()
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="does not fit the weights"):
        vhaf.load(path.parent)
