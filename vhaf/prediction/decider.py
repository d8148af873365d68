"""What a classifier is made of: deciders, each for some of its classes.

Where two decide the same class, as a model and its partner do, their mean counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from vhaf.encoder.reader import TextReader

PARTNER = "partner"  # the folder, within a model or an export, of one that answers together with it


@dataclass(frozen=True)
class Classes:
    names: list[str]
    thresholds_N: np.ndarray  # on the scores
    examples_N: np.ndarray  # that it has learnt from
    usual_sentences_N: np.ndarray  # in a row that it was trained on; 0 for a class of a support set
    keys_R: np.ndarray  # of the rows that it has learnt from, or was chosen on
    unpromised: Sequence[str] = ()  # those whose left-out rows do not show the wanted precision or recall

    @classmethod
    def joined(cls, parts: Sequence["Classes"]) -> tuple[Self, list[np.ndarray]]:
        """Sorted by name, and where each part's classes stand among them."""
        names = sorted({name for part in parts for name in part.names})
        place = {name: at for at, name in enumerate(names)}
        places = [np.array([place[name] for name in part.names]) for part in parts]
        first_N = np.unique(np.concatenate(places), return_index=True)[1]
        return cls(
            names,
            mean_by_class([part.thresholds_N for part in parts], places),
            np.concatenate([part.examples_N for part in parts])[first_N],
            np.concatenate([part.usual_sentences_N for part in parts])[first_N],
            np.unique(np.concatenate([part.keys_R for part in parts])),
            parts[0].unpromised,
        ), places


def mean_by_class(parts: Sequence[np.ndarray], places: Sequence[np.ndarray]) -> np.ndarray:
    """[..., N], from the parts' values for their own classes."""
    counts_N = np.bincount(np.concatenate(places))
    sums = np.zeros((*parts[0].shape[:-1], len(counts_N)))
    for values, own in zip(parts, places, strict=True):
        sums[..., own] += values
    return sums / counts_N


class Decider(Protocol):
    """Each text is one that the encoder reads whole."""

    classes: Classes
    reader: TextReader
    has_polarity: bool

    def answer(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The scores [Q, N], and the polarities [Q, M, 3] of all the classifier's classes, or of none."""

    def added(self, text: str) -> np.ndarray:
        """[N, T]: what each token added to each class."""


def without_partner(deciders: Sequence[Decider]) -> Sequence[Decider]:
    """A partner comes last, and has the classes of the first."""
    has_partner = len(deciders) > 1 and deciders[-1].classes.names == deciders[0].classes.names
    return deciders[:-1] if has_partner else deciders
