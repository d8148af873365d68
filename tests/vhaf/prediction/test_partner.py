import numpy as np
import pytest

import vhaf
from tests.vhaf.training.cases import keyword_rows, save_trained
from vhaf.errors import InputError
from vhaf.prediction.export.recipe import ClassifierRecipe, files_of

TEXTS = [text for text, _ in keyword_rows(20, seed=3)]


def scores(model):
    return np.array([list(each.scores.values()) for each in model.predict(TEXTS)])


@pytest.fixture
def pair(tiny_bert, fitted_model, tmp_path):
    """The same model alone, and with a partner that reads other tokens."""
    rows = keyword_rows(300)
    return [
        save_trained(tiny_bert, tmp_path / name, rows, 3, partner=partner, prefix="so ")
        for name, partner in (("alone", None), ("together", fitted_model))
    ]


def test_the_two_answer_with_their_mean_also_as_an_export(pair, fitted_model, tmp_path):
    alone, together, partner = map(vhaf.load, (*pair, fitted_model))
    np.testing.assert_allclose(scores(together), (scores(alone) + scores(partner)) / 2)
    assert not np.allclose(scores(together), scores(alone), atol=0.01)
    cuts = [each.classifier().thresholds["cost"] for each in (together, alone, partner)]
    assert cuts[0] == pytest.approx(np.mean(cuts[1:]))
    ClassifierRecipe(pair[1]).export(tmp_path / "export")
    assert "partner/model.onnx" in files_of(tmp_path / "export")
    for folder in pair[1], tmp_path / "export":
        np.testing.assert_allclose(scores(ClassifierRecipe(folder).fastest()), scores(together), atol=1e-4)


def test_added_classes_explanations_and_checksums_cover_both(pair):
    support = {"examples": [{"text": "the keyboard", "labels": ["cable"]}]}
    model = vhaf.load(pair[1])
    more = model.with_support(**support)
    np.testing.assert_allclose(np.delete(scores(more), 1, 1), scores(model))
    np.testing.assert_allclose(scores(ClassifierRecipe(pair[1], support).fastest()), scores(more), atol=1e-3)
    assert (
        next(more.predict(["the price"], explain=True, threshold=0)).explanation["cost"][0]["word"] == "price"
    )
    (pair[1] / "partner" / "fitted.safetensors").unlink()
    with pytest.raises(InputError, match=r"partner/fitted\.safetensors is missing"):
        vhaf.load(pair[1])
