"""A classifier on labelled rows."""

import numpy as np

from vhaf.data.rows import Rows
from vhaf.prediction.classifier import Classifier, parts_of
from vhaf.scoring.answers import Answers


def answers_of(classifier: Classifier, rows: Rows) -> Answers:
    """Through `predict`, so that what is scored is what is served.

    A class that it lacks is never chosen, and nor is one whose label is unknown.
    """
    scores_RN, chosen_RN = np.zeros(rows.labels_RN.shape), np.zeros_like(rows.labels_RN)
    for row, found in enumerate(classifier.predict(rows.texts)):
        scores_RN[row] = [found.scores.get(name, 0) for name in rows.classes]
        chosen_RN[row] = [name in found.labels for name in rows.classes]
    return Answers(scores_RN * ~rows.unknown_RN, chosen_RN & ~rows.unknown_RN, rows.labels_RN)


def examples_of(classifier: Classifier) -> np.ndarray:
    """[N]: how many rows of each class it has learnt from."""
    return parts_of(classifier)[1].examples_N


def has_learnt_from(classifier: Classifier, rows: Rows) -> np.ndarray:
    """[R]."""
    return np.isin(rows.keys_R, parts_of(classifier)[1].keys_R)
