"""What a classifier says about one text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from vhaf.encoder.reader import Span


class WeightedWord(TypedDict):
    word: str
    weight: float  # its share of what the text's words added to the label


@dataclass(frozen=True)
class Prediction:
    text: str
    labels: list[str]  # the classes that reach their threshold, the highest first
    scores: dict[str, float]  # of every class, each between 0 and 1 whatever the others are
    explanation: dict[str, list[WeightedWord]] | None = None  # of each label, if asked for
    truncated: bool = False  # only the beginning of the text was read
    sentences: dict[str, str] | None = None  # the one behind each label, where the text has several
    polarity: dict[str, str] | None = None  # of each label, from a model that has learnt it

    def as_dict(self) -> dict[str, Any]:
        """The line that `vhaf predict --json` prints."""
        more = {
            "polarity": self.polarity,
            "sentences": self.sentences,
            "explanation": self.explanation,
            "truncated": self.truncated or None,
        }
        line = {"text": self.text, "labels": self.labels, "scores": self.scores}
        return line | {key: value for key, value in more.items() if value is not None}


class Predictions(Iterator[Prediction]):
    """It knows how many are still to come, which pandas asks of a new column."""

    def __init__(self, coming: Iterator[Prediction], count: int) -> None:
        self._coming, self._count = coming, count

    def __next__(self) -> Prediction:
        found = next(self._coming)
        self._count = max(self._count - 1, 0)
        return found

    def __len__(self) -> int:
        return self._count


MOST_WORDS = 5


def weighted_words(text: str, spans: Sequence[Span | None], added_T: np.ndarray) -> list[WeightedWord]:
    """The words that added the most. Special tokens, punctuation and words that took away have no share."""
    weights: defaultdict[str, float] = defaultdict(float)
    for span, weight in zip(spans, added_T.tolist(), strict=False):  # a text without tokens is read as one
        if span and (word := _trimmed(text[span[0] : span[1]])):
            weights[word] += weight
    helpful = sorted((word for word in weights if weights[word] > 0), key=lambda word: -weights[word])
    total = sum(weights[word] for word in helpful)
    return [{"word": word, "weight": round(weights[word] / total, 4)} for word in helpful[:MOST_WORDS]]


def _trimmed(word: str) -> str:
    return word.strip("".join(mark for mark in word if unicodedata.category(mark)[0] in "PZC"))
