"""Survey tools write the questions, and more, as further rows under the header."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, islice
from typing import Any

from vhaf.data.formats.table import Rows, Table
from vhaf.errors import InputError


def without_question_rows(table: Table) -> Table:
    if not table.header_row:
        return table
    try:
        first = list(islice((row for row in table.rows(range(len(table.columns))) if any(row[1])), 2))
    except InputError:  # reading the rows will say so, after any mistake in the columns
        return table
    last = max((number for number, cells in first if _is_of_the_header(table.columns, cells)), default=0)

    def below(rows: Rows) -> Rows:
        return dropwhile(lambda row: row[0] <= last, rows)

    return replace(
        table,
        rows=lambda positions: below(table.rows(positions)),
        typed_rows=lambda: below(table.whole_rows()),
    )


def _is_of_the_header(columns: Sequence[str], cells: Sequence[Any]) -> bool:
    return any(
        str(cell).startswith('{"ImportId"')  # Qualtrics' third row
        or (name, cell) in (("ResponseId", "Response ID"), ("StartDate", "Start Date"))  # and its second
        or cell == "Open-Ended Response"  # SurveyMonkey
        for name, cell in zip(columns, cells, strict=True)
    )
