"""A model together with its classes."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real

import numpy as np

from vhaf.data.keys import sentence_keys
from vhaf.data.notes import quoted
from vhaf.data.polarity import MIXED, POLARITIES
from vhaf.encoder.reader import SHORT_SENTENCES, Passages
from vhaf.errors import InputError
from vhaf.prediction.decider import Classes, Decider, mean_by_class, without_partner
from vhaf.prediction.junk import is_junk
from vhaf.prediction.result import Prediction, Predictions, WeightedWord, weighted_words
from vhaf.prediction.text import BATCH_TEXTS, batches, is_blank, readable, text_column

_SURE_POLARITY = 0.7


class Classifier:
    """Made by a `Model`. It never changes, so threads may share it."""

    def __init__(self, deciders: Sequence[Decider]) -> None:
        self._deciders, self._reader = deciders, deciders[0].reader
        self._known, self._places = Classes.joined([decider.classes for decider in deciders])

    @property
    def classes(self) -> list[str]:
        """Sorted."""
        return list(self._known.names)

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which each class is a label."""
        return dict(zip(self._known.names, self._known.thresholds_N.tolist(), strict=True))

    @property
    def has_polarity(self) -> bool:
        """Whether it says of each label that it is praised or criticised."""
        return self._deciders[0].has_polarity

    @property
    def unpromised(self) -> list[str]:
        """The classes whose held-out rows do not show the precision or the recall that was asked for."""
        return list(self._known.unpromised)

    def predict(
        self,
        texts: Iterable[str],
        explain: bool = False,
        *,
        threshold: float | None = None,
        top: int | None = None,
    ) -> Iterator[Prediction]:
        """One prediction for each text, in order. `texts` is read a batch at a time, as results are taken.

        It may be a data frame with a text column, or one of its columns. A blank cell gets no label.
        A `threshold` replaces each class's own. A text gets at most its `top` highest labels.
        """
        texts = text_column(texts)
        check_choice(threshold, top)
        thresholds_N = (
            self._known.thresholds_N if threshold is None else np.full(len(self.classes), threshold)
        )
        found = (each for batch in batches(texts) for each in self._label(batch, explain, thresholds_N, top))
        return Predictions(found, len(texts)) if isinstance(texts, Sized) else found

    def _label(
        self, batch: list[str], explain: bool, thresholds_N: np.ndarray, top: int | None
    ) -> Iterator[Prediction]:
        divided = [self._reader.passages(readable(text)) for text in batch]
        read = [self._worth_reading(passages) for passages in divided]
        distinct = list(dict.fromkeys(text for own in read for text in own))
        parts = (distinct[start : start + BATCH_TEXTS] for start in range(0, len(distinct), BATCH_TEXTS))
        answers = dict(zip(distinct, (row for part in parts for row in self._answers(part)), strict=True))
        names = self._known.names
        for text, passages, own in zip(batch, divided, read, strict=True):
            if not own:
                nothing = Prediction(
                    text, [], dict.fromkeys(names, 0.0), {} if explain else None, passages.is_cut
                )
                yield replace(nothing, polarity={}) if self.has_polarity else nothing
                continue
            scores_PN, polarity_PN3 = map(np.array, zip(*(answers[each] for each in own), strict=True))
            scores_N, best_N = self._judged(passages, own, scores_PN)
            chosen = sorted(np.flatnonzero(scores_N >= thresholds_N).tolist(), key=lambda n: -scores_N[n])[
                :top
            ]
            behind = {n: own[best_N[n]] for n in chosen}
            found = Prediction(
                text,
                [names[n] for n in chosen],
                dict(zip(names, scores_N.tolist(), strict=True)),
                None,
                passages.is_cut,
            )
            if self.has_polarity:
                # The whole of a short text stands after its sentences, and has no say of its own.
                says_PN = (scores_PN >= thresholds_N) & np.array([[each != passages.whole] for each in own])
                polarity = {names[n]: _polarity(polarity_PN3[:, n], says_PN[:, n], best_N[n]) for n in chosen}
                found = replace(found, polarity=polarity)
            if len(passages.sentences) > 1:
                found = replace(found, sentences={names[n]: sentence for n, sentence in behind.items()})
            yield replace(found, explanation=self._explained(behind)) if explain else found

    def _worth_reading(self, passages: Passages) -> list[str]:
        """Its sentences, and after them the whole of a short text."""
        texts = dict.fromkeys([*passages.sentences, *filter(None, [passages.whole])])
        found = [text for text in texts if not is_blank(text) and not self._is_junk(text)]
        # With one sentence that says anything, the whole says the same.
        return found[1:] if found[1:] == [passages.whole] else found

    def _is_junk(self, text: str) -> bool:
        """Unless the user has labelled it, or a class is so named."""
        return is_junk(text, self._reader) and int(sentence_keys([text])[0]) not in self._meaningful

    @cached_property
    def _meaningful(self) -> set[int]:
        return {*self._known.keys_R.tolist(), *sentence_keys(self._known.names).tolist()}

    def _answers(self, texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each text's scores and polarities. The first decider has those."""
        scores, polarities = zip(*(decider.answer(texts) for decider in self._deciders), strict=True)
        return zip(mean_by_class(scores, self._places), polarities[0], strict=True)

    def _judged(
        self, passages: Passages, read: list[str], scores_PN: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The text's scores, and which of `read` is most behind each."""
        usual_N, scores_N = self._known.usual_sentences_N, scores_PN.max(0)
        if len(read) > 1 and read[-1] == passages.whole:
            # A model of own classes was trained and calibrated on such texts as wholes.
            return np.where(usual_N > 0, scores_PN[-1], scores_N), scores_PN[:-1].argmax(0)
        # Each sentence is a chance of a false label. The more have none at all, the less a weak one says.
        empty = (scores_PN < self._known.thresholds_N).all(1).sum()
        if empty > SHORT_SENTENCES:
            divisor_N = np.maximum(1, empty / np.maximum(usual_N, SHORT_SENTENCES))
            scores_N = scores_N / (scores_N + (1 - scores_N) * divisor_N)
        return scores_N, scores_PN.argmax(0)

    def _explained(self, behind: dict[int, str]) -> dict[str, list[WeightedWord]]:
        """A partner has other tokens, so the words are those of the model that leads."""
        leading = without_partner(self._deciders)
        order = np.concatenate(self._places[: len(leading)]).argsort()
        added = {
            text: np.vstack([decider.added(text) for decider in leading])[order]
            for text in set(behind.values())
        }
        return {
            self._known.names[n]: weighted_words(text, self._reader.word_spans(text), added[text][n])
            for n, text in behind.items()
        }


def _polarity(probabilities_P3: np.ndarray, has_label_P: np.ndarray, best: int) -> str:
    """That of the `best` sentence, unless some that have the label surely praise and others criticise."""
    negative, _, positive = (probabilities_P3[has_label_P] >= _SURE_POLARITY).any(0)
    return MIXED if negative and positive else POLARITIES[probabilities_P3[best].argmax()]


def check_choice(threshold: object, top: object) -> None:
    if threshold is not None and not (
        isinstance(threshold, Real) and not isinstance(threshold, bool) and 0 <= float(threshold) <= 1
    ):
        raise InputError(f"a threshold lies from 0 to 1, as 0.7 does, not {quoted(threshold)}")
    if top is not None and not (isinstance(top, Integral) and not isinstance(top, bool) and int(top) > 0):
        raise InputError(f"top is a number of labels, 1 or more, not {quoted(top)}")


def parts_of(classifier: Classifier) -> tuple[Sequence[Decider], Classes]:
    """For this package; a classifier's public face stays small."""
    return classifier._deciders, classifier._known
