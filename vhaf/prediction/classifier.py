"""A model together with its classes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vhaf.data.notes import quoted
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.prediction.decider import Decider
from vhaf.prediction.explanation import weighted_words
from vhaf.prediction.result import Prediction
from vhaf.prediction.text import batches, is_blank, readable
from vhaf.scoring.answers import Answers


class Classifier:
    """Made by a `Model`. It never changes, so threads may share it."""

    def __init__(self, deciders: Sequence[Decider]) -> None:
        self._deciders, self._reader = deciders, deciders[0].reader
        names = [name for decider in deciders for name in decider.classes]
        self._order = sorted(range(len(names)), key=names.__getitem__)
        self._classes = sorted(names)
        self._thresholds_N = np.concatenate([decider.thresholds_N for decider in deciders])[self._order]

    @property
    def classes(self) -> list[str]:
        """Sorted."""
        return list(self._classes)

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which each class is a label."""
        return dict(zip(self._classes, self._thresholds_N.tolist(), strict=True))

    def predict(self, texts: Iterable[str], explain: bool = False) -> Iterator[Prediction]:
        """One prediction for each text, in order. `texts` is read a batch at a time, as results are taken."""
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError(f"give a list of texts, not {quoted(texts)}")
        return (prediction for batch in batches(texts) for prediction in self._label(batch, explain))

    def _label(self, batch: list[str], explain: bool) -> Iterator[Prediction]:
        texts = [readable(text) for text in batch]
        verdicts = [decider(texts, explain) for decider in self._deciders]
        scores_QN = np.hstack([each.scores_QN for each in verdicts])[:, self._order]
        cut_Q = self._reader.are_cut(texts)
        for row, text in enumerate(batch):
            scores_N = scores_QN[row] * (not is_blank(text))
            chosen = [n for n in np.argsort(-scores_N) if scores_N[n] >= self._thresholds_N[n]]
            scores = dict(zip(self._classes, scores_N.tolist(), strict=True))
            prediction = Prediction(text, [self._classes[n] for n in chosen], scores, None, cut_Q[row])
            if explain:
                added_NT = np.vstack([each.added[row] for each in verdicts])[self._order]
                spans = self._reader.word_spans(texts[row])
                words = {self._classes[n]: weighted_words(text, spans, added_NT[n]) for n in chosen}
                prediction = replace(prediction, explanation=words)
            yield prediction


def answers_of(classifier: Classifier, rows: Rows) -> Answers:
    """Through `predict`, so that what is scored is what is served. A class that it lacks is never chosen."""
    scores_RN, chosen_RN = np.zeros(rows.labels_RN.shape), np.zeros_like(rows.labels_RN)
    for row, found in enumerate(classifier.predict(rows.texts)):
        scores_RN[row] = [found.scores.get(name, 0) for name in rows.classes]
        chosen_RN[row] = [name in found.labels for name in rows.classes]
    return Answers(scores_RN, chosen_RN, rows.labels_RN)


def examples_of(classifier: Classifier) -> np.ndarray:
    """[N]: how many rows of each class it has learnt from."""
    return np.concatenate([decider.examples_N for decider in classifier._deciders])[classifier._order]


def has_learnt_from(classifier: Classifier, rows: Rows) -> np.ndarray:
    """[R]."""
    return np.isin(rows.keys_R, np.concatenate([decider.keys_R for decider in classifier._deciders]))
