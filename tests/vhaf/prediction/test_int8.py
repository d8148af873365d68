"""A model's arithmetic is decided once, and holds wherever it is used."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, logit

import vhaf
from tests.vhaf.prediction.cases import score_table, support_rows
from tests.vhaf.training.cases import keyword_rows, save_trained
from vhaf.metrics.serving import int8_is_harmless
from vhaf.prediction.export.recipe import ClassifierRecipe
from vhaf.prediction.model_folder import read_fitted

TEXTS = [text for text, _ in keyword_rows(30, seed=1)]


def scores(classifier):
    return score_table(classifier.predict(TEXTS))


@pytest.fixture
def save(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("vhaf.prediction.export.int8._FEWEST_WEIGHTS", 1000)
    return lambda accepts: save_trained(tiny_bert, tmp_path / "m", keyword_rows(100), 10, lambda *_: accepts)


def test_int8_that_was_accepted_answers_everywhere_whatever_the_batch(save, tmp_path):
    recipe = ClassifierRecipe(folder := save(True))
    recipe.export(tmp_path / "export")
    in_python, exact = (scores(vhaf.load(folder, exact=each)) for each in (False, True))
    assert 1e-5 < np.abs(in_python - exact).max() < 0.1
    others = recipe, replace(recipe, recall=0.9), ClassifierRecipe(tmp_path / "export")
    for classifier in (*(each.fastest() for each in others), recipe.fastest(explain=True)):
        np.testing.assert_allclose(scores(classifier), in_python, atol=1e-6)
    np.testing.assert_array_equal(scores(recipe.fastest(exact=True)), exact)
    fast = recipe.fastest()
    np.testing.assert_allclose(score_table(next(fast.predict([t])) for t in TEXTS), in_python, atol=5e-3)


def test_added_classes_were_never_checked_in_int8_and_compute_in_float32(save):
    recipe = ClassifierRecipe(save(True), {"examples": support_rows(2, 2)})
    np.testing.assert_allclose(scores(recipe.fastest()), scores(recipe.fastest(exact=True)), atol=1e-5)


def test_int8_that_was_refused_answers_nowhere(save, tmp_path):
    recipe = ClassifierRecipe(folder := save(False))
    recipe.export(tmp_path / "export")
    assert not (folder / "int8").exists()
    assert json.loads((tmp_path / "export" / "classifier.json").read_bytes())["arithmetic"] == "float32"
    for each in (recipe, ClassifierRecipe(tmp_path / "export")):
        np.testing.assert_allclose(scores(each.fastest()), scores(vhaf.load(folder, exact=True)), atol=1e-5)


@pytest.mark.parametrize(("error", "rows", "harmless"), [(0.01, 300, True), (5, 300, False), (0, 90, False)])
def test_int8_is_harmless_only_if_enough_left_out_rows_keep_their_f1(fitted_model, error, rows, harmless):
    exact, generator = vhaf.load(fitted_model).classifier(), np.random.default_rng(0)

    def predict(texts):
        for found in exact.predict(texts):
            moved = {name: logit(p) + generator.normal(0, error) for name, p in found.scores.items()}
            yield replace(found, scores={name: expit(each) for name, each in moved.items()})

    texts = [text for text, _ in keyword_rows(rows)]
    assert (
        int8_is_harmless(
            read_fitted(fitted_model), texts, exact, SimpleNamespace(predict=predict, classes=exact.classes)
        )
        == harmless
    )
