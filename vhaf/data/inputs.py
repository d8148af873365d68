"""Rows to label: a table with a text column, or a text on each line."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from vhaf.data.cells import cell_text
from vhaf.data.columns import TEXT
from vhaf.data.formats import OPENERS, open_table
from vhaf.data.formats.header import HEAD_ROWS
from vhaf.data.formats.table import Rows, Table
from vhaf.data.formats.text import check_file, read_lines
from vhaf.data.layouts import roles, text_position
from vhaf.data.options import DEFAULTS, NO_DELIMITER, ReadOptions
from vhaf.data.questions import Answer


@dataclass(frozen=True)
class Input:
    table: Table
    text_position: int
    is_plain: bool = False  # a text on each line

    @classmethod
    def open(cls, source: str | Path, options: ReadOptions = DEFAULTS) -> Self:
        """`-` is standard input."""
        path = None if str(source) == "-" else Path(source).expanduser()
        if path and path.suffix.lower() in OPENERS:
            table = _open(path, options)
            named = [at for at, name in enumerate(table.columns) if name]
            is_alone = (
                len(named) == 1 and options.text_column is None and options.delimiter in (None, NO_DELIMITER)
            )
            return cls(table, named[0] if is_alone else text_position(table, options))
        if path:
            check_file(path)

        def lines(positions: Sequence[int]) -> Rows:
            return enumerate(([line.rstrip("\n")] for line in read_lines(path, options.encoding)), 1)

        return cls(
            Table(path or Path("-"), ["text"], lines, "line", schema=pa.schema({"text": pa.string()})),
            0,
            True,
        )

    @property
    def has_unusual_header(self) -> bool:
        """Of its only column, which may then be a first row instead."""
        return (
            sum(map(bool, self.table.columns)) == 1
            and self.table.header_row > 0
            and not TEXT.matches(self.table.columns)
        )

    def texts(self) -> Iterator[str]:
        return (self.text_of(number, cell) for number, (cell,) in self.table.rows([self.text_position]))

    def count(self) -> int:
        """It reads every row, so a broken one is found before any is labelled."""
        return sum(1 for _ in self.texts())

    @property
    def is_a_stream(self) -> bool:
        """Such as standard input, which can be read only once."""
        return str(self.table.path) == "-" or not self.table.path.is_file()

    def holding(self, rows: list[tuple[int, Sequence[Any]]]) -> Self:
        """Only these of its `whole_rows`, in memory."""
        table = replace(self.table, rows=partial(_columns_of, rows), typed_rows=None, sheet=None)
        return replace(self, table=table)

    def text_of(self, number: int, cell: object) -> str:
        try:
            return cell_text(cell)
        except ValueError as error:
            raise self.table.error(number, error) from None


def _columns_of(rows: list[tuple[int, Sequence[Any]]], positions: Sequence[int]) -> Rows:
    return ((number, [cells[at] for at in positions]) for number, cells in rows)


def _open(path: Path, options: ReadOptions) -> Table:
    """In a CSV file of one column, nobody quotes the commas of a sentence."""
    table = open_table(path, options, roles(options))
    if (
        not table.delimiter
        or options.delimiter
        or options.text_column
        or options.no_header
        or options.header_row
    ):
        return table
    first, *below = (line.strip() for line in islice(read_lines(path, options.encoding), HEAD_ROWS))
    if (
        not first
        or any(mark in first for mark in ",;\t|")
        or (table.header_row > 1 and TEXT.matches(table.columns))
    ):
        return table
    # Under a title, the rows are all as wide as their header.
    widths = [
        len(row)
        for row in csv.reader(below[max(table.header_row - 2, 0) :], delimiter=table.delimiter)
        if row
    ]
    if (
        len(widths) > 1
        and 4 * widths.count(widths[0]) > 3 * len(widths)
        and widths[0] > 1
        and not TEXT.matches([first])
    ):
        alone = Answer({"delimiter": "none"}, "it is one column under its header")
        return replace(table, alternatives=[*table.alternatives, alone])
    return open_table(path, options.but({"delimiter": "none"}), [TEXT.stating(first.strip('"'))])
