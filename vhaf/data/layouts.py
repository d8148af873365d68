"""Reads the sentences and labels of a table, whichever way its labels are laid out."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from vhaf.data import label_cells
from vhaf.data.cells import tidy_text
from vhaf.data.columns import LABELS, TEXT, Role, plain_name
from vhaf.data.formats.table import Table
from vhaf.data.label_cells import NO_SEPARATOR, AmbiguousCell, Labels, label_name, listed_labels
from vhaf.data.notes import quoted, some
from vhaf.data.options import ReadOptions

MARKS_LAYOUT = "a 0/1 column per class"
UNKNOWN_COLUMN = "unknown_labels"
_BLANK, _NO, _YES, _OTHER, _UNKNOWN = range(5)
_MARKS: dict[object, int] = {
    **dict.fromkeys([None, ""], _BLANK),
    **dict.fromkeys([0, "0", "false", "no", "n"], _NO),
    **dict.fromkeys([1, "1", "true", "yes", "y", "x", "✓", "✔"], _YES),
    "?": _UNKNOWN,
}
_ROW_NAMES = ("", "id", "index", "unnamed:0", "indexlevel0")  # row numbers start with 0 and 1, too
_SAMPLE_ROWS = 1000


@dataclass
class Sentences:
    """A file's rows, column by column. Rows with the same labels share one tuple, which saves memory."""

    text_column: str
    label_columns: list[str]
    layout: str = "lists"
    numbers: array = field(default_factory=lambda: array("q"))
    texts: list[str] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    example_of: list[Labels] | None = None  # only FewAsp has these apart from the labels
    unknown: list[Labels] | None = None  # the classes that a row neither has nor lacks


def roles(options: ReadOptions) -> list[Role]:
    return [TEXT.stating(options.text_column), LABELS.stating(options.labels_column)]


def read_sentences(table: Table, options: ReadOptions) -> Sentences:
    if table.fewasp:
        return _read_fewasp(table)
    text_role, labels_role = roles(options)
    text = table.position(text_role)
    others = [
        at for at, name in enumerate(table.columns) if at != text and plain_name(name) not in _ROW_NAMES
    ]
    named = _named_label_columns(table, labels_role, text)
    if not named:
        return _read_marks(table, text, others, stated=False)
    if len(named) > 1 and _marked_columns(table, named):
        return _read_marks(table, text, named, stated=True)
    # A column such as `category` may well describe the product, with the classes in 0/1 columns beside it.
    name = table.columns[named[0]]
    if not (labels_role.stated or plain_name(name).startswith("label")):
        marked = [table.columns[at] for at in _marked_columns(table, others) if at not in named]
        if len(marked) > 2:
            raise table.error(
                table.header_row,
                f"the labels could be in {quoted(name)} or in the 0/1 columns {some(map(quoted, marked))}; "
                "name the column, or the columns as a,b,c, with --labels-column",
            )
    found = _read_label_cells(table, text, named, options.label_separator)
    for at in LABELS.stating(UNKNOWN_COLUMN).matches(table.columns)[:1]:
        found.unknown = _read_label_cells(table, text, [at], options.label_separator, lenient=True).labels
    return found


def _named_label_columns(table: Table, role: Role, text: int) -> list[int]:
    found = [at for at in role.matches(table.columns) if at != text]
    if role.stated is not None and not found:
        found = [table.position(role.stating(name)) for name in role.stated.split(",")]
        if text in found:
            raise table.error(0, "--labels-column names the column of the text; name another")
        return found
    names = [plain_name(table.columns[at]) for at in found]
    numbered = len(set(names)) == len(names) and len({re.sub(r"\d+$", "", name) for name in names}) == 1
    return found if numbered or not found else [table.position(role)]


def _label_rows(table: Table, text: int, columns: list[int], into: Sentences) -> Iterator[Sequence[Any]]:
    """The label cells of each row, whose number and text are added to `into`."""
    header = [table.columns[at] for at in (text, *columns)]
    for number, cells in table.rows([text, *columns]):
        if cells[0] == header[0] and list(cells) == header:  # repeated where files were joined
            continue
        try:
            into.texts.append(tidy_text(cells[0]))
        except ValueError as error:
            raise table.error(number, error) from None
        into.numbers.append(number)
        yield cells[1:]


def _read_label_cells(
    table: Table, text: int, columns: list[int], separator: str | None, *, lenient: bool = False
) -> Sentences:
    found = Sentences(table.columns[text], [table.columns[at] for at in columns])
    # How to split a cell depends on the whole column, so distinct rows are collected first and split once.
    distinct: dict[tuple[str | Labels, ...], int] = {}
    kinds, first_numbers = array("q"), array("q")
    for cells in _label_rows(table, text, columns, found):
        try:
            row = tuple([cell if isinstance(cell, str) else listed_labels(cell) for cell in cells])
        except ValueError as error:
            raise table.error(found.numbers[-1], error) from None
        kinds.append(distinct.setdefault(row, len(distinct)))
        if len(distinct) > len(first_numbers):
            first_numbers.append(found.numbers[-1])
    written: dict[str, int] = {}
    for row, number in zip(distinct, first_numbers, strict=True):
        written.update({cell: number for cell in row if isinstance(cell, str) and cell not in written})
    if lenient and not separator:  # too few different cells to tell by
        separator = next((mark for mark in ";|," if any(mark in cell for cell in written)), NO_SEPARATOR)
    meanings, found.layout = _split_cells(table, written, separator)
    labels = [
        sum((meanings[cell] if isinstance(cell, str) else cell for cell in row), ()) for row in distinct
    ]
    found.labels = [labels[kind] for kind in kinds]
    return found


def _split_cells(table: Table, cells: dict[str, int], separator: str | None) -> tuple[dict[str, Labels], str]:
    """The labels in each text cell, which is given with its first row, and the layout in words."""
    meanings: dict[str, Labels] = {}
    try:
        for cell in cells if separator != NO_SEPARATOR else ():
            if (labels := label_cells.printed_labels(cell)) is not None:
                meanings[cell] = labels
        plain = [cell for cell in cells if cell not in meanings]
        separator = separator or label_cells.find_separator(plain)
        for cell in plain:
            meanings[cell] = label_cells.split_labels(cell, separator)
    except ValueError as error:
        raise table.error(cells[error.cell if isinstance(error, AmbiguousCell) else cell], error) from None
    if not any(map(str.strip, plain)):
        return meanings, "lists"
    return meanings, "one label a cell" if separator == NO_SEPARATOR else f"separated by {separator!r}"


def _marks(cells: Sequence[Any]) -> bytes:
    try:
        return bytes(map(_MARKS.__getitem__, cells))
    except (KeyError, TypeError):
        return bytes([_mark("" if cell is None else str(cell)) for cell in cells])


@lru_cache(maxsize=256)
def _mark(cell: str) -> int:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return _MARKS.get(cell.strip().lower(), _OTHER)
    return _BLANK if math.isnan(number) else _MARKS.get(number, _OTHER)


def _marked_columns(table: Table, columns: list[int]) -> list[int]:
    """Those of `columns` whose first rows mostly say yes or no, or nothing."""
    rows = islice(table.rows(columns), _SAMPLE_ROWS) if columns else ()
    marks = np.frombuffer(b"".join(_marks(cells) for _, cells in rows), np.uint8).reshape(
        -1, len(columns) or 1
    )
    return [at for at, column in zip(columns, marks.T, strict=False) if _is_class(column)]


def _is_class(marks: np.ndarray) -> bool:
    """Some other values are slips in a class's column; a majority makes it a rating or a comment."""
    counts = np.bincount(marks, minlength=5)
    return bool(counts[_NO] + counts[_YES] > counts[_OTHER])


def _read_marks(table: Table, text: int, columns: list[int], stated: bool) -> Sentences:
    found = Sentences(table.columns[text], [], MARKS_LAYOUT)
    packed = b"".join(map(_marks, _label_rows(table, text, columns, found)))
    marks = np.frombuffer(packed, np.uint8).reshape(len(found.texts), len(columns))
    if not any(found.texts):
        return Sentences(found.text_column, [])
    has_text = np.array(list(map(bool, found.texts)), bool)  # a row of totals has none
    kept = [index for index in range(len(columns)) if stated or _is_class(marks[has_text, index])]
    if len(kept) < 2:
        raise table.error(table.header_row, LABELS.missing(table.columns))
    marks = marks[:, kept]
    try:
        found.label_columns = names = [label_name(table.columns[columns[index]]) for index in kept]
    except ValueError as error:
        raise table.error(table.header_row, error) from None
    for row, column in np.argwhere((marks == _OTHER) & has_text[:, None])[:1]:
        raise table.error(
            found.numbers[row],
            f"the 0/1 column {quoted(names[column])} holds something else; correct the cell, "
            "or name the columns of the classes with --labels-column a,b,c",
        )
    found.labels = _names_where(marks == _YES, names)
    found.unknown = _names_where(marks == _UNKNOWN, names) if (marks == _UNKNOWN).any() else None
    return found


def _names_where(chosen_RN: np.ndarray, names: list[str]) -> list[Labels]:
    bits = np.ascontiguousarray(np.packbits(chosen_RN, axis=1))
    _, firsts, kinds = np.unique(
        bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    labels = [tuple(names[at] for at in np.flatnonzero(chosen_RN[row])) for row in firsts]
    return [labels[kind] for kind in kinds.tolist()]


def _read_fewasp(table: Table) -> Sentences:
    """The text stays untouched, so that the episodes are drawn from the very sentences of the papers."""
    found = Sentences("tokens", ["labels"], "FewAsp")
    found.example_of = []
    for number, (text, labels, name) in table.rows(range(3)):
        try:
            tidy_text(text)  # for its limit
            found.example_of.append(listed_labels(name))
            found.labels.append(listed_labels([name, *labels]))
        except ValueError as error:
            raise table.error(number, error) from None
        found.numbers.append(number)
        found.texts.append(text.strip())
    return found
