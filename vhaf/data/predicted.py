"""The columns that `vhaf predict` adds to a table, read back after a person may have corrected them."""

import re
from collections.abc import Iterator
from functools import cache

from vhaf.data.cells import folded, plain_word
from vhaf.data.formats.table import Table
from vhaf.data.label_cells import printed_labels
from vhaf.data.label_objects import Labels, listed_labels
from vhaf.data.notes import quoted
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.polarity import NOT_MENTIONED, polarity_of, stated_polarities, ways_to_split

POLARITY_PREFIX = "polarity_"
TAKEN_PREFIX = "predicted_"  # before a name that the input has already
_LABELS = re.compile(f"(?:{TAKEN_PREFIX})*labels", re.IGNORECASE)
_POLARITY = re.compile(f"(?:{TAKEN_PREFIX})*polarity[_ ](.+)", re.DOTALL | re.IGNORECASE)
_ADDED = re.compile(
    f"(?:{TAKEN_PREFIX})*(?:sentences|explanation|(polarity|score)[_ ](.+))", re.DOTALL | re.IGNORECASE
)


def labels_column(table: Table) -> int | None:
    """Of several, the last is the latest prediction."""
    return max((at for at, name in enumerate(table.columns) if _LABELS.fullmatch(name)), default=None)


def polarity_columns(table: Table) -> dict[str, int]:
    """By class."""
    return {found[1]: at for at, name in enumerate(table.columns) if (found := _POLARITY.fullmatch(name))}


def added_columns(table: Table) -> list[int]:
    """Those that `predict` may have written. Before the labels, `sentences` is the user's own."""
    start, names = labels_column(table), map(_ADDED.fullmatch, table.columns)
    return [at for at, name in enumerate(names) if name and start is not None and (name[2] or at > start)]


def is_predicted(table: Table) -> bool:
    """Whether more than the labels show it: another column is about one of their classes."""
    if not (added := added_columns(table)):
        return False
    labels, *values = table.values([labels_column(table) or 0, *added])
    names = {found[2] for at in added if (found := _ADDED.fullmatch(table.columns[at])) and found[2]}
    names |= {cell.partition(": ")[0] for own in values for cell in own if ": " in cell}  # food: its sentence
    cells = "\n".join(map(folded, labels))
    return any(folded(name) in cells for name in names)


def read_predicted(table: Table, options: ReadOptions = DEFAULTS) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its classes with their polarities, which are "" where none is given.

    The labels decide which classes a row has, so a polarity that is left over from a deleted label counts
    for nothing. One that is typed after a label, as in food#negative, wins over the class's own column.
    """
    columns, listed = polarity_columns(table), labels_column(table)
    spelling, stated = {folded(name): name for name in columns}, stated_polarities(options.polarity_values)
    classes = "".join(table.columns[at] for at in added_columns(table)) + "".join(columns)
    marks = "|".join(re.escape(mark) for mark in ";,|\n" if mark not in classes)

    @cache
    def typed(cell: str) -> Labels:
        return printed_labels(cell) or listed_labels(re.split(marks or ";", cell.replace("[]", "")))

    def parted(label: str) -> tuple[str, str]:
        ways = () if folded(label) in spelling else ways_to_split(label)
        tagged = (own[:2] for own in ways if own.is_marked and folded(own.aspect) in spelling)
        name, word = next(tagged, (str(label), getattr(label, "polarity", "")))
        return spelling.get(folded(name), name), word

    for number, cells in table.rows([*columns.values(), *([] if listed is None else [listed])]):
        words = {
            name: word
            for name, word in zip(columns, map(plain_word, cells), strict=False)
            if word not in NOT_MENTIONED
        }
        try:
            cell = list(words) if listed is None else cells[-1]
            labels = typed(cell) if isinstance(cell, str) else listed_labels(cell)
        except ValueError as error:
            raise table.error(number, error) from None
        found = {}
        for name, word in map(parted, labels):
            word = word or words.get(name, "")
            if word and not (word in stated or polarity_of(word)):
                raise table.error(number, f"{quoted(word)}, for {quoted(name)}, is no polarity")
            if name in columns or folded(name) not in ("none", "-"):
                found[name] = stated.get(word) or polarity_of(word)
        yield number, found
