"""A user's support set, checked and put in an order that does not depend on theirs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vhaf.data.cells import folded
from vhaf.data.episodes import SupportSet
from vhaf.data.notes import quoted
from vhaf.encoder.encoder import MAX_CHARACTERS
from vhaf.errors import InputError
from vhaf.prediction.text import is_blank, readable

# Memory grows with the rows times the classes, and VHAF's with the square of one class's examples.
MAX_ROWS = 5_000
MAX_CLASSES = 500
MAX_EXAMPLES_PER_CLASS = 500
MAX_LABELS = 20_000  # over all rows

_ROW_FORM = '{"text": "…", "labels": ["…"]}'


@dataclass(frozen=True)
class Examples:
    """R distinct sentences for N classes. Those with no label are the background."""

    classes: list[str]
    texts: list[str]
    labels_RN: np.ndarray
    descriptions: Mapping[str, str]

    @classmethod
    def parse(
        cls,
        rows: Iterable[Mapping[str, Any]],
        descriptions: Mapping[str, str] | None = None,
        known: Sequence[str] = (),
    ) -> Self:
        """Only the classes that a model does not have already: `known` are those that it has."""
        merged, taken = _merge_rows(rows), set(map(folded, known))
        classes = sorted(name for name in set().union(*merged.values()) if folded(name) not in taken)
        _check_classes(classes, fewest=0 if known else 2)
        texts = sorted(merged)
        labels_RN = np.array([[name in merged[text] for name in classes] for text in texts], bool)
        _check_counts(classes, labels_RN.sum(0))
        return cls(classes, texts, labels_RN, _descriptions_of(classes, descriptions))

    def as_support_set(self) -> SupportSet:
        """A sentence with several labels is an example of each."""
        assignment_S, rows_S = np.nonzero(self.labels_RN.T)
        texts = [self.texts[row] for row in rows_S]
        return SupportSet(self.classes, texts, assignment_S, self.labels_RN[rows_S], self.descriptions)


def _merge_rows(rows: Iterable[Mapping[str, Any]]) -> dict[str, set[str]]:
    """Kept twice, a sentence would vouch for itself when its copy is left out."""
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"the support set must be a list of {_ROW_FORM}, not {quoted(rows)}")
    merged: dict[str, set[str]] = {}
    for number, row in enumerate(rows, 1):
        text, labels = _parse_row(row, f"support row {number}")
        if not is_blank(text):
            merged.setdefault(readable(text[:MAX_CHARACTERS].strip()), set()).update(labels)
        if len(merged) > MAX_ROWS:
            raise InputError(f"the support set is over the limit of {MAX_ROWS:,} sentences; use a part of it")
    if not merged:
        raise InputError("the support set is empty; give examples of at least two classes")
    return merged


def _parse_row(row: object, where: str) -> tuple[str, list[str]]:
    if not isinstance(row, Mapping) or "text" not in row or "labels" not in row:
        raise InputError(f"{where} must have the form {_ROW_FORM}, not {quoted(row)}")
    text, given = row["text"], row["labels"]
    if not isinstance(text, str):
        raise InputError(f"{where}: the text must be a string, not {quoted(text)}")
    if given is None:
        given = []
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{where}: the labels must be a list of names, not {quoted(given)}")
    labels = list(given)
    for label in labels:
        if not isinstance(label, str) or is_blank(label) or readable(label) != label:
            raise InputError(f"{where}: a label must be a name, not {quoted(label)}")
    if labels and is_blank(text):
        raise InputError(f"{where} has labels but no text")
    return text, [str(label) for label in labels]  # numpy's strings become plain ones


def _check_classes(classes: list[str], fewest: int) -> None:
    if len(classes) < fewest:
        found = f"only the class {quoted(classes[0])}" if classes else "no labels"
        raise InputError(f"the support set has {found}; give examples of at least two classes")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the support set has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}")


def _check_counts(classes: list[str], counts_N: np.ndarray) -> None:
    if counts_N.max(initial=0) > MAX_EXAMPLES_PER_CLASS:
        raise InputError(
            f"the class {quoted(classes[counts_N.argmax()])} has {counts_N.max():,} examples, "
            f"over the limit of {MAX_EXAMPLES_PER_CLASS:,}; use a part of them"
        )
    if counts_N.sum() > MAX_LABELS:
        raise InputError(
            f"the support set's rows have {counts_N.sum():,} labels in all, "
            f"over the limit of {MAX_LABELS:,}; use a part of it"
        )


def _descriptions_of(classes: list[str], descriptions: Mapping[str, str] | None) -> dict[str, str]:
    """Descriptions of other classes are ignored, so that one file can serve many support sets."""
    if descriptions is None:
        return {}
    if not isinstance(descriptions, Mapping):
        raise InputError(f"the descriptions must map class names to texts, not {quoted(descriptions)}")
    found = {name: text for name in classes if (text := descriptions.get(name)) is not None}
    for name, text in found.items():
        if not isinstance(text, str):
            raise InputError(f"the description of {quoted(name)} must be a string, not {quoted(text)}")
    return {name: readable(text) for name, text in found.items() if not is_blank(text)}
