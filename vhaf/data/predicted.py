"""The columns that `vhaf predict` adds to a table, read back after a person may have corrected them."""

import re
from collections.abc import Iterator
from functools import cache

from vhaf.data.cells import folded, plain_word
from vhaf.data.formats.table import Table
from vhaf.data.label_cells import printed_labels
from vhaf.data.label_objects import Labels, listed_labels
from vhaf.data.notes import quoted
from vhaf.data.polarity import NOT_MENTIONED, polarity_of

POLARITY_PREFIX = "polarity_"
TAKEN_PREFIX = "predicted_"  # before a name that the input has already
_LABELS = re.compile(f"(?:{TAKEN_PREFIX})*labels", re.IGNORECASE)
_POLARITY = re.compile(f"(?:{TAKEN_PREFIX})*polarity[_ ](.+)", re.DOTALL | re.IGNORECASE)


def labels_column(table: Table) -> int | None:
    """Of several, the last is the latest prediction."""
    return max((at for at, name in enumerate(table.columns) if _LABELS.fullmatch(name)), default=None)


def polarity_columns(table: Table) -> dict[str, int]:
    """By class."""
    return {found[1]: at for at, name in enumerate(table.columns) if (found := _POLARITY.fullmatch(name))}


def read_predicted(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its classes with their polarities, which are "" where none is given.

    The labels decide which classes a row has, so a polarity that is left over from a deleted label counts
    for nothing. One that is typed after a label, as in food#negative, wins over the class's own column.
    """
    columns, listed = polarity_columns(table), labels_column(table)
    spelling = {folded(name): name for name in columns}
    marks = "|".join(re.escape(mark) for mark in ";,|\n" if not any(mark in name for name in columns))

    @cache
    def typed(cell: str) -> Labels:
        return printed_labels(cell) or listed_labels(re.split(marks or ";", cell.replace("[]", "")))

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
        for label in labels:
            if (name := spelling.get(folded(label), str(label))) in columns or folded(name) not in (
                "none",
                "-",
            ):
                word = getattr(label, "polarity", "") or words.get(name, "")
                if word and not polarity_of(word):
                    raise table.error(number, f"{quoted(word)}, for {quoted(name)}, is no polarity")
                found[name] = polarity_of(word)
        yield number, found
