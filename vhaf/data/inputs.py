"""Rows to label: a table with a text column, or a text on each line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from vhaf.data.cells import cell_text
from vhaf.data.columns import TEXT
from vhaf.data.formats import OPENERS, open_table
from vhaf.data.formats.delimited import open_delimited
from vhaf.data.formats.table import HEAD_ROWS, Rows, Table
from vhaf.data.formats.text import check_file, read_lines
from vhaf.data.layouts import roles, text_position
from vhaf.data.options import DEFAULTS, ReadOptions

_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Input:
    table: Table
    text_position: int

    @classmethod
    def open(cls, source: str | Path, options: ReadOptions = DEFAULTS) -> Self:
        """`-` is standard input."""
        path = None if str(source) == "-" else Path(source).expanduser()
        if path and path.suffix.lower() in OPENERS:
            table = _open(path, options)
            named = [at for at, name in enumerate(table.columns) if name]
            is_alone = len(named) == 1 and options.text_column is None and options.delimiter is None
            return cls(table, named[0] if is_alone else text_position(table, options))
        if path:
            check_file(path)

        def lines(positions: Sequence[int]) -> Rows:
            return enumerate(([line.rstrip("\n")] for line in read_lines(path, options.encoding)), 1)

        return cls(
            Table(path or Path("-"), ["text"], lines, "line", schema=pa.schema({"text": pa.string()})), 0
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
        return (self._text(number, cell) for number, (cell,) in self.table.rows([self.text_position]))

    def rows(self) -> Iterator[tuple[str, Sequence[Any]]]:
        """Each row's text, and all of its cells."""
        table = self.table
        rows = table.typed_rows() if table.typed_rows else table.rows(range(len(table.columns)))
        return ((self._text(number, cells[self.text_position]), cells) for number, cells in rows)

    def _text(self, number: int, cell: object) -> str:
        try:
            return cell_text(cell)
        except ValueError as error:
            raise self.table.error(number, error) from None


def _open(path: Path, options: ReadOptions) -> Table:
    """In a CSV file of one column, nobody quotes the commas of a sentence."""
    table = open_table(path, options, roles(options))
    if (
        OPENERS[path.suffix.lower()] is not open_delimited
        or options.delimiter
        or options.text_column
        or options.no_header
    ):
        return table
    header, *below = (line.strip() for line in islice(read_lines(path, options.encoding), HEAD_ROWS))
    is_title = table.header_row > 1 and TEXT.matches(table.columns)
    counts = [{line.count(mark) for line in below if line} for mark in ",;\t|"]
    is_regular = len(below) > 2 and any(len(own) == 1 and 0 not in own for own in counts)
    if (
        not header
        or is_title
        or any(mark in header for mark in ",;\t|")
        or (is_regular and not TEXT.matches([header]))
    ):
        return table
    alone = options.model_copy(update={"delimiter": _NO_DELIMITER, "text_column": header.strip('"')})
    return open_table(path, alone, roles(alone))


def stream_texts(source: str | Path, options: ReadOptions = DEFAULTS) -> Iterator[str]:
    return Input.open(source, options).texts()
