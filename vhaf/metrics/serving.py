"""What a model answers as it is served: with a support set, or in int8."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from vhaf.data.corpus import Corpus
from vhaf.data.keys import sentence_keys
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.prediction.calibration import Calibration, thresholds
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.prediction.model import Model
from vhaf.prediction.polarity import PolarityCalibration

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


def left_out_answers(fitted: Fitted) -> Answers:
    return _answers(fitted.left_out, fitted.left_out_scores_RN, fitted.polarity)


def calibrated_answers(left_out: LeftOut, counts_N: np.ndarray) -> Answers:
    """With a calibration that is fitted on these rows."""
    evidence_RN2 = left_out.evidence_RN2
    scores_RN = Calibration.fit(evidence_RN2, left_out.labels_RN, counts_N)(evidence_RN2)
    return _answers(left_out, scores_RN, left_out.polarity_calibration(scores_RN))


def _answers(left_out: LeftOut, scores_RN: np.ndarray, polarity: PolarityCalibration) -> Answers:
    answers = Answers.at(scores_RN, thresholds(scores_RN), left_out.labels_RN)
    if left_out.polarity_RN3 is None:
        return answers
    return replace(answers, polarity_RN=left_out.polarity_RN, said_RN=polarity.decided(left_out.polarity_RN3))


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
