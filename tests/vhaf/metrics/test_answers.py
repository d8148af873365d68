import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers
from vhaf.metrics.diagnosis import Diagnosis


def draw(rows, seed, noise=0.3):
    generator = np.random.default_rng(seed)
    labels = generator.random((rows, 6)) < [0.5, 0.3, 0.2, 0.1, 0.05, 0.05]
    scores = (0.2 + 0.6 * labels + noise * generator.normal(size=labels.shape)).clip(0, 1).round(1)
    return Answers(scores, scores >= 0.6, labels)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.integers(20, 80), st.integers(0, 10**6))
def test_every_figure_is_scikit_learns_ties_included(rows, seed):
    answers = draw(rows, seed)
    present = answers.labels_RN.any(0)
    labels, scores = answers.labels_RN[:, present], answers.scores_RN[:, present]
    assert [each.mean for each in (*answers.ranking(), answers.macro_f1, answers.micro_f1)] == pytest.approx(
        [
            roc_auc_score(labels, scores),
            average_precision_score(labels, scores),
            f1_score(labels, answers.chosen_RN[:, present], average="macro"),
            f1_score(answers.labels_RN, answers.chosen_RN, average="micro"),
        ]
    )


def test_a_paired_interval_is_narrower_than_either_sides():
    better, worse = draw(500, 0, 0.28), draw(500, 0, 0.3)
    assert 0 < better.gains_over(worse)["macro-F1"].margin < better.macro_f1.margin / 1.5
    assert better.gains_over(better)["micro-F1"].margin == 0


def test_the_diagnosis_finds_what_was_planted():
    labelled = [(f"{name}{n}", [name]) for name in "abc" for n in range(10)]
    rows = Rows.of([*labelled, ("forgotten", [])], ["a", "b", "c", "unused"])
    scores = 0.05 + 0.9 * rows.labels_RN
    scores[10:14] = 0.3, 0.4, 0.6, 0  # four of b are taken for c
    scores[-1, 0] = 0.99
    found = Diagnosis.of(
        rows, Answers(scores, scores >= 0.5, rows.labels_RN), np.full(4, 0.5), np.array([50, 50, 2, 0])
    )
    assert list(found.classes) == ["b", "c", "a", "unused"]
    assert (found.classes["b"].precision, found.classes["b"].recall, found.classes["unused"].f1) == (
        1,
        0.6,
        None,
    )
    assert [each.model_dump() for each in found.confused] == [{"labelled": "b", "predicted": "c", "rows": 4}]
    assert [each.name for each in found.more_examples] == ["unused", "c", "b"]


def test_more_examples_are_asked_for_classes_that_fail_or_were_hardly_seen():
    labels = np.tile([True, True, False, False], (20, 1))
    rows = Rows(["good", "failing", "rare", "only absent"], list(map(str, range(20))), labels)
    chosen = labels & [True, False, False, False]
    needs = Diagnosis.of(
        rows, Answers(chosen * 1.0, chosen, labels), np.ones(4), np.array([1, 90, 2, 90])
    ).more_examples
    assert [(each.name, each.f1) for each in needs] == [("rare", None), ("failing", 0)]
