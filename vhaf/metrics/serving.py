"""What a model answers as it is served: with a support set, or in int8."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from vhaf.data.corpus import Corpus
from vhaf.data.keys import sentence_keys
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.from_training import Fitted, left_out_together
from vhaf.prediction.model import Model

INT8_TOLERANCE = 0.003  # of macro-F1
FEWEST_ROWS_FOR_INT8, _CHARACTERS_FOR_INT8 = 100, 50_000  # more text would take longer than the test
_MOST_ROWS = 1000  # that one classifier answers


def few_shot_answers(model: Model, corpus: Corpus, shots: int, draws: int = 1) -> Answers:
    """With all classes at once, from `shots` examples of each. Each draw of those answers rows of its own."""
    generator, rows = np.random.default_rng(0), Rows.of(corpus.labelled_texts(), corpus.classes)
    found = []
    for draw in range(draws):
        is_support_R = np.zeros(len(rows), bool)
        for pool in corpus.examples.values():
            is_support_R[generator.choice(pool, shots, replace=False)] = True
        classifier = model.with_support(rows.where(is_support_R).as_examples(), corpus.descriptions)
        rest = rows.where(~is_support_R & (rows.keys_R % draws == draw))
        found.append(answers_of(classifier, rest.where(generator.permutation(len(rest)) < _MOST_ROWS)))
    parts = ((each.scores_RN, each.chosen_RN, each.labels_RN) for each in found)
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))


def left_out_answers(*members: Fitted) -> Answers:
    """Of a model, or of a model and its partner."""
    scores_RN, thresholds_N = left_out_together(members), np.mean([each.thresholds_N for each in members], 0)
    rows, left_out = len(scores_RN), members[0].left_out
    answers = Answers.at(scores_RN, thresholds_N, left_out.labels_RN[:rows])
    if left_out.polarity_RN is None or left_out.polarity_RN3 is None:
        return answers
    return replace(
        answers, polarity_RN=left_out.polarity_RN[:rows], said_RN=left_out.polarity_RN3[:rows].argmax(-1)
    )


def int8_is_harmless(fitted: Fitted, texts: Sequence[str], exact: Classifier, int8: Classifier) -> bool:
    """Whether it leaves macro-F1 as it is on the left-out rows that have these `texts`.

    A mean of folds has trained on those rows, and is too sure of them for an error to show. So int8's error
    on each row is added to the score that the row got when it was left out.
    """
    position_Q = fitted.left_out.positions(keys_Q := sentence_keys(texts))
    chosen = [at for at in np.argsort(keys_Q) if position_Q[at] >= 0][:_MOST_ROWS]
    within_budget = np.cumsum([len(texts[at]) for at in chosen]) <= _CHARACTERS_FOR_INT8
    chosen = chosen[: max(FEWEST_ROWS_FOR_INT8, within_budget.sum())]
    before = left_out_answers(fitted).where(position_Q[chosen])
    if len(chosen) < FEWEST_ROWS_FOR_INT8 or not before.labels_RN.any():
        return False
    rows = Rows(exact.classes, [texts[at] for at in chosen], before.labels_RN)
    left_out_RN, exact_RN, int8_RN = (
        logit(each.scores_RN.astype(float).clip(1e-6, 1 - 1e-6))
        for each in (before, answers_of(exact, rows), answers_of(int8, rows))
    )
    after = Answers.at(expit(left_out_RN + int8_RN - exact_RN), fitted.thresholds_N, before.labels_RN)
    return abs(after.macro_f1.mean - before.macro_f1.mean) < INT8_TOLERANCE
