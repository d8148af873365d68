"""From what the tokens added to a class, to the words of a text."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vhaf.encoder.reader import Span
from vhaf.prediction.result import WeightedWord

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
