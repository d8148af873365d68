"""Sentences with a yes or no for every class. A row with no label is background."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import regex

from vhaf.data.cells import folded
from vhaf.data.corpus import Corpus
from vhaf.data.keys import sentence_keys
from vhaf.data.polarity import POLARITIES
from vhaf.storage import hash_json

_PUNCTUATION_BEYOND_ASCII = regex.compile(r"[^\P{P}\p{ASCII}]+")


@dataclass(frozen=True)
class Rows:
    """R rows, N classes."""

    classes: list[str]
    texts: list[str]
    labels_RN: np.ndarray
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of some or all classes
    unknown: Mapping[str, Collection[str]] = field(default_factory=dict)  # by text: classes that it may have
    polarities: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by text and folded class
    picked: Collection[str] = frozenset()  # texts that a model chose for labelling, and that may only train

    @classmethod
    def of(cls, labelled: Sequence[tuple[str, Iterable[str]]], classes: Sequence[str]) -> Self:
        """Labels are matched whatever their case, and those of other classes are dropped."""
        columns = {folded(name): column for column, name in enumerate(classes)}
        labels_RN = np.zeros((len(labelled), len(classes)), bool)
        for row, (_, labels) in enumerate(labelled):
            labels_RN[row, [columns[key] for key in map(folded, labels) if key in columns]] = True
        return cls(list(classes), [text for text, _ in labelled], labels_RN)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Rows") -> Self:
        labels_RN = np.vstack([self.labels_RN, other.labels_RN])
        by_text: dict[str, Any] = {
            name: {**own, **its}
            for name in ("unknown", "polarities")
            if (own := getattr(self, name)) is not (its := getattr(other, name))
        }
        return replace(self, texts=self.texts + other.texts, labels_RN=labels_RN, **by_text)

    def where(self, chosen_R: np.ndarray) -> Self:
        texts = [self.texts[row] for row in np.flatnonzero(chosen_R)]
        return replace(self, texts=texts, labels_RN=self.labels_RN[chosen_R])

    def of_classes(self, classes: Sequence[str]) -> Self:
        """The same rows, with these columns."""
        labels_RN = self.of(
            [(text, self.labels(row)) for row, text in enumerate(self.texts)], classes
        ).labels_RN
        return replace(self, classes=list(classes), labels_RN=labels_RN)

    def unsettled_for(self, classes: Collection[str]) -> Self:
        """The rows say nothing of these classes."""
        return replace(self, unknown={text: {*self.unknown.get(text, ()), *classes} for text in self.texts})

    def first(self, count: int) -> Self:
        return self.where(np.arange(len(self)) < count)

    @cached_property
    def keys_R(self) -> np.ndarray:
        return sentence_keys(self.texts)

    @cached_property
    def twins_R(self) -> np.ndarray:
        """Keys that also overlook punctuation such as । and ؟. `keys_R` is stored, and so cannot change."""
        return sentence_keys(_PUNCTUATION_BEYOND_ASCII.sub("", folded(text)) or text for text in self.texts)

    def with_twins(self, chosen_R: np.ndarray) -> np.ndarray:
        """[R]: the chosen rows, and those that differ from one only in case, spacing or punctuation."""
        return np.isin(self.twins_R, self.twins_R[chosen_R])

    @cached_property
    def unknown_RN(self) -> np.ndarray:
        if not self.unknown:
            return np.zeros_like(self.labels_RN)
        return (
            self.of([(text, self.unknown.get(text, ())) for text in self.texts], self.classes).labels_RN
            & ~self.labels_RN
        )

    @cached_property
    def is_picked_R(self) -> np.ndarray:
        return np.array([text in self.picked for text in self.texts], bool)

    @cached_property
    def polarity_RN(self) -> np.ndarray:
        """-1 where a row lacks the class, or has no single polarity for it."""
        found_RN, keys = np.full(self.labels_RN.shape, -1, np.int8), list(map(folded, self.classes))
        for row, column in np.argwhere(self.labels_RN).tolist() if self.polarities else ():
            if (polarity := self.polarities.get(self.texts[row], {}).get(keys[column])) in POLARITIES:
                found_RN[row, column] = POLARITIES.index(polarity)
        return found_RN

    @property
    def present(self) -> list[str]:
        """The classes that some row has."""
        return [self.classes[column] for column in np.flatnonzero(self.labels_RN.any(0))]

    def labels(self, row: int) -> list[str]:
        return [self.classes[column] for column in np.flatnonzero(self.labels_RN[row])]

    def examples(self, column: int, most: int) -> np.ndarray:
        """Some rows of a class, chosen by their keys, so that subsets of the rows mostly agree."""
        rows = np.flatnonzero(self.labels_RN[:, column])
        return rows[np.argsort(self.keys_R[rows], kind="stable")[:most]]

    def as_examples(self) -> list[dict[str, Any]]:
        """In the form of a support set."""
        return [{"text": text, "labels": self.labels(row)} for row, text in enumerate(self.texts)]

    def as_corpus(self) -> Corpus:
        return Corpus.from_rows((text, self.labels(row), ()) for row, text in enumerate(self.texts))

    def fingerprint(self) -> str:
        labels = hashlib.sha256(np.packbits(self.labels_RN).tobytes()).hexdigest()
        unknown = [np.flatnonzero(self.unknown_RN).tolist()] if self.unknown else []
        return hash_json([self.classes, self.texts, labels, dict(self.descriptions), *unknown])
