"""Where a classifier is right and wrong, and which classes need more rows."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers

_LISTED = 15
ADDED_EXAMPLES = 10
FEWEST_EXAMPLES = 8  # with fewer, a class hardly works
_GOOD_F1 = 0.9
_LEARNING_RATE = 0.25  # a class's errors are taken to fall with this power of its examples


class ClassScore(BaseModel):
    precision: float | None  # None where it was never predicted
    recall: float | None  # None, like F1, where no row has it
    f1: float | None
    count: int
    predicted: int
    threshold: float


class Confusion(BaseModel):
    labelled: str
    predicted: str
    rows: int


class Need(BaseModel):
    name: str
    examples: int
    f1: float | None  # None where no scored row has it
    gain: float  # in its F1, roughly, from `ADDED_EXAMPLES` more


class Diagnosis(BaseModel):
    rows: int
    classes: dict[str, ClassScore]  # the worst first
    confused: list[Confusion]
    more_examples: list[Need]

    @classmethod
    def of(cls, rows: Rows, answers: Answers, thresholds_N: np.ndarray, examples_N: np.ndarray) -> Self:
        """`examples_N` is how many rows of each class the classifier has learnt from."""
        return cls(
            rows=len(rows),
            classes=_class_scores(rows.classes, answers, thresholds_N),
            confused=_confusions(rows.classes, answers),
            more_examples=_needs(rows.classes, answers, examples_N),
        )


def _class_scores(names: list[str], answers: Answers, thresholds_N: np.ndarray) -> dict[str, ClassScore]:
    predicted_N, counts_N, f1_N = answers.chosen_RN.sum(0), answers.counts_N, answers.f1_N
    return {
        names[n]: ClassScore(
            precision=answers.hits_N[n] / predicted_N[n] if predicted_N[n] else None,
            recall=answers.hits_N[n] / counts_N[n] if counts_N[n] else None,
            f1=f1_N[n] if counts_N[n] else None,
            count=counts_N[n],
            predicted=predicted_N[n],
            threshold=thresholds_N[n],
        )
        for n in np.lexsort((f1_N, counts_N == 0))
    }


def _confusions(names: list[str], answers: Answers) -> list[Confusion]:
    """Rows where one class was missed and another was wrongly given."""
    missed_RN, extra_RN = answers.labels_RN & ~answers.chosen_RN, answers.chosen_RN & ~answers.labels_RN
    rows_NN = missed_RN.T.astype(np.float32) @ extra_RN.astype(np.float32)
    pairs = (divmod(int(at), len(names)) for at in np.argsort(-rows_NN, None, kind="stable")[:_LISTED])
    return [
        Confusion(labelled=names[a], predicted=names[b], rows=rows_NN[a, b])
        for a, b in pairs
        if rows_NN[a, b]
    ]


def _needs(names: list[str], answers: Answers, examples_N: np.ndarray) -> list[Need]:
    known_N = examples_N + 1  # its name counts as one
    # A class that these rows lack is taken to fail, if it has hardly any examples either.
    is_weak_N = np.where(answers.counts_N > 0, answers.f1_N < _GOOD_F1, examples_N < FEWEST_EXAMPLES)
    gain_N = is_weak_N * (1 - answers.f1_N) * (1 - (known_N / (known_N + ADDED_EXAMPLES)) ** _LEARNING_RATE)
    return [
        Need(
            name=names[n],
            examples=examples_N[n],
            f1=answers.f1_N[n] if answers.counts_N[n] else None,
            gain=gain_N[n],
        )
        for n in np.argsort(-gain_N, kind="stable")[:_LISTED]
        if gain_N[n]
    ]
