"""A user's support set, checked and put in an order that does not depend on theirs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vhaf.data.cells import folded
from vhaf.data.limits import MAX_OWN_CLASSES, MAX_OWN_ROWS, MAX_TEXT_CHARACTERS
from vhaf.data.notes import quoted
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.prediction.text import is_blank, readable

FITTED_ROWS = 20_000  # more would cost memory and minutes, and change little

_ROW_FORM = '{"text": "…", "labels": ["…"]}'


def parse_examples(
    rows: Iterable[Mapping[str, Any] | str],
    descriptions: Mapping[str, str] | None = None,
    known: Sequence[str] = (),
) -> Rows:
    """Distinct sentences, with the classes that a model does not have already: `known` are those that it has.

    A class may have only a name, as a bare string or a row without text, or only a description.
    """
    merged, unknown = _merge_rows(rows)
    described, taken = _checked(descriptions), set(map(folded, known))
    names = set[str]().union(*merged.values())
    spellings = {folded(name): name for name in names}
    described = {spellings.get(folded(name), name): text for name, text in described.items()}
    classes = sorted(name for name in names | described.keys() if folded(name) not in taken)
    if not (merged or classes):
        raise InputError("the support set is empty; give examples or names of at least two classes")
    _check_classes(classes, fewest=0 if known else 2)
    texts, column = sorted(filter(None, merged)), {name: at for at, name in enumerate(classes)}
    labels_RN = np.zeros((len(texts), len(classes)), bool)
    for row, text in enumerate(texts):
        labels_RN[row, [column[name] for name in merged[text] if name in column]] = True
    examples = Rows(
        classes, texts, labels_RN, {name: described[name] for name in classes if name in described}
    )
    # Nobody has labelled these rows for a class that none of them has.
    bare = set(classes) - set(examples.present)
    return _thinned(
        replace(examples, unknown={text: unknown[text] | bare for text in texts if unknown[text] or bare})
    )


def _merge_rows(rows: Iterable[Mapping[str, Any] | str]) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Labels and unknown classes by text. Kept twice, a sentence would vouch for itself when left out."""
    if hasattr(rows, "columns"):  # a data frame, which would give its columns' names as classes
        raise InputError(f'the support set must be a list of {_ROW_FORM}; give frame.to_dict("records")')
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"the support set must be a list of {_ROW_FORM}, not {quoted(rows)}")
    merged, unknown = dict[str, set[str]](), dict[str, set[str]]()
    for number, row in enumerate(rows, 1):
        text, labels, open_ones = _parse_row(
            {"labels": [row]} if isinstance(row, str) else row, f"support row {number}"
        )
        text = "" if is_blank(text) else readable(text[:MAX_TEXT_CHARACTERS].strip())
        if text or labels:
            merged.setdefault(text, set()).update(labels)
            unknown[text] = unknown.get(text, open_ones) & open_ones
        if len(merged) > MAX_OWN_ROWS:
            raise InputError(
                f"the support set is over the limit of {MAX_OWN_ROWS:,} sentences; use a part of it"
            )
    return merged, unknown


def _thinned(examples: Rows) -> Rows:
    """Rare classes keep all their rows, and chance decides the rest."""
    if len(examples) <= FITTED_ROWS:
        return examples
    kept_R = np.zeros(len(examples), bool)
    for column in range(len(examples.classes)):
        kept_R[examples.examples(column, FITTED_ROWS // 2 // len(examples.classes))] = True
    others = np.flatnonzero(~kept_R)
    kept_R[others[np.argsort(examples.keys_R[others])[: FITTED_ROWS - kept_R.sum()]]] = True
    return examples.where(kept_R)


def _parse_row(row: object, where: str) -> tuple[str, set[str], set[str]]:
    if not isinstance(row, Mapping) or "labels" not in row or ("text" not in row and row.keys() - {"labels"}):
        raise InputError(f"{where} must have the form {_ROW_FORM}, not {quoted(row)}")
    if not isinstance(text := row.get("text", ""), str):
        raise InputError(f"{where}: the text must be a string, not {quoted(text)}")
    return text, _names(row["labels"], where), _names(row.get("unknown_labels"), where)


def _names(given: object, where: str) -> set[str]:
    if given is None:
        return set()
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{where}: the labels must be a list of names, not {quoted(given)}")
    labels = list(given)
    for label in labels:
        if not isinstance(label, str) or is_blank(label) or readable(label) != label:
            raise InputError(f"{where}: a label must be a name, not {quoted(label)}")
    return set(map(str, labels))  # numpy's strings become plain ones


def _check_classes(classes: list[str], fewest: int) -> None:
    if len(classes) < fewest:
        found = f"only the class {quoted(classes[0])}" if classes else "no labels"
        raise InputError(f"the support set has {found}; give examples or names of at least two classes")
    if len(classes) > MAX_OWN_CLASSES:
        raise InputError(
            f"the support set has {len(classes):,} classes, over the limit of {MAX_OWN_CLASSES:,}"
        )


def _checked(descriptions: Mapping[str, str] | None) -> dict[str, str]:
    if descriptions is None:
        return {}
    if not isinstance(descriptions, Mapping):
        raise InputError(f"the descriptions must map class names to texts, not {quoted(descriptions)}")
    found = {name: text for name, text in descriptions.items() if text is not None}
    _names(found.keys(), "the descriptions")
    for name, text in found.items():
        if not isinstance(text, str):
            raise InputError(f"the description of {quoted(name)} must be a string, not {quoted(text)}")
    return {name: readable(text) for name, text in found.items() if not is_blank(text)}
