"""What a classifier is made of: deciders, each for some of its classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from vhaf.encoder.reader import TextReader


@dataclass(frozen=True)
class Classes:
    names: list[str]
    thresholds_N: np.ndarray  # on the scores
    examples_N: np.ndarray  # that it has learnt from
    usual_sentences_N: np.ndarray  # in a row that it was trained on; 0 for a class of a support set
    keys_R: np.ndarray  # of the rows that it has learnt from

    @classmethod
    def joined(cls, parts: Sequence["Classes"]) -> tuple[Self, list[int]]:
        """Sorted by name, and where each stands among the parts' classes."""
        names = [name for part in parts for name in part.names]
        order = sorted(range(len(names)), key=names.__getitem__)
        columns = zip(
            *((part.thresholds_N, part.examples_N, part.usual_sentences_N) for part in parts), strict=True
        )
        thresholds_N, examples_N, usual_N = (np.concatenate(column)[order] for column in columns)
        return cls(
            sorted(names), thresholds_N, examples_N, usual_N, np.concatenate([part.keys_R for part in parts])
        ), order


class Decider(Protocol):
    """Each text is one that the encoder reads whole."""

    classes: Classes
    reader: TextReader

    def scores(self, texts: list[str]) -> np.ndarray:
        """[Q, N]."""

    def added(self, text: str) -> np.ndarray:
        """[N, T]: what each token added to each class."""
