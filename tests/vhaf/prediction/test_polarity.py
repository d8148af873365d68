import numpy as np
import pytest

import vhaf
from tests.vhaf.training.cases import judged_rows, split_of
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.prediction.export.recipe import ClassifierRecipe
from vhaf.prediction.service import Service

FRESH = judged_rows(100, seed=1)


def test_each_label_gets_its_polarity_from_every_entry_point(judging_model, fitted_model, tmp_path):
    texts, model = [text for text, _ in FRESH], vhaf.load(judging_model)
    found = [each.polarity for each in model.predict(texts)]
    assert (
        np.mean([own == dict([names[0].split("#")]) for own, (_, names) in zip(found, FRESH, strict=True)])
        > 0.9
    )
    ClassifierRecipe(judging_model).export(tmp_path / "export")
    assert [each.polarity for each in ClassifierRecipe(tmp_path / "export").fastest().predict(texts)] == found
    assert [row["polarity"] for row in Service(lambda: model).answer(texts)] == found
    assert next(model.predict([""])).as_dict()["polarity"] == {}
    assert "polarity" not in next(vhaf.load(fitted_model).predict(texts)).as_dict()


def test_in_a_review_it_follows_the_sentence_behind_the_label(judging_model):
    review = (
        "the a was it good battery\nwe is for so bad price\nthe a my it good screen\nthe a my it bad screen"
    )
    (found,) = vhaf.load(judging_model).predict([review])
    assert found.polarity == {"battery": "positive", "cost": "negative", "display": "mixed"}


def test_an_added_class_has_it_too_and_the_others_keep_theirs(judging_model):
    texts = ["the a was it good keyboard", "the a was it bad keyboard", "we is for so bad price"]
    support = {"examples": [{"text": "keyboard", "labels": ["cable"]}]}
    for classifier in (
        vhaf.load(judging_model).with_support(**support),
        ClassifierRecipe(judging_model, support).fastest(),
    ):
        found = [each.polarity for each in classifier.predict(texts, threshold=0)]
        assert [own["cable"] for own in found[:2]] + [found[2]["cost"]] == [
            "positive",
            "negative",
            "negative",
        ]


def test_the_figures_count_pairs_and_leave_out_unknown_polarities():
    labels = np.array([[1, 1], [1, 0], [1, 0], [0, 1]], bool)
    chosen = np.array([[1, 1], [1, 1], [0, 0], [0, 1]], bool)
    truth, said = np.array([[2, 0], [2, -1], [0, -1], [-1, -1]]), np.array([[2, 2], [2, 0], [0, 0], [0, 1]])
    figures = Answers(chosen, chosen, labels, truth, said).polarity_figures("")
    assert figures["polarity_accuracy"] == pytest.approx(2 / 3)
    assert figures["pair_f1"] == pytest.approx(2 * 2 / (4 + 4))


def test_rows_without_polarity_have_no_such_figures(judging_model):
    classifier, rows = vhaf.load(judging_model).classifier(), split_of(FRESH).all_rows
    assert answers_of(classifier, rows).figures("")["pair_f1"] > 0.9
    assert "pair_f1" not in answers_of(classifier, Rows(rows.classes, rows.texts, rows.labels_RN)).figures("")
