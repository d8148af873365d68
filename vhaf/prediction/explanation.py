"""From attention over tokens to the words of a text."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vhaf.prediction.network import Span
from vhaf.prediction.result import WeightedWord

MOST_WORDS = 5


def weighted_words(text: str, spans: Sequence[Span | None], attention_T: np.ndarray) -> list[WeightedWord]:
    """The words with the most attention. Special tokens and punctuation are left out of the shares."""
    weights: defaultdict[str, float] = defaultdict(float)
    for span, weight in zip(spans, attention_T.tolist(), strict=False):  # the attention is padded
        if span and (word := _trimmed(text[span[0] : span[1]])):
            weights[word] += weight
    total = sum(weights.values()) or 1.0
    best = sorted(weights, key=lambda word: -weights[word])[:MOST_WORDS]
    return [{"word": word, "weight": round(weights[word] / total, 4)} for word in best]


def _trimmed(word: str) -> str:
    return word.strip("".join(mark for mark in word if unicodedata.category(mark)[0] in "PZC"))
