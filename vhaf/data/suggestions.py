"""The columns that `vhaf suggest` adds to a table, by which a later search knows its rows."""

from contextlib import suppress
from pathlib import Path

from vhaf.data.cells import plain_word
from vhaf.data.columns import LABELS, TEXT
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError

GUESS, REASON = "model_guess", "suggested_because"
AT_RANDOM = "drawn at random"


def reasons_for(table: Table) -> dict[int, str]:
    """By the row's number. A row with no reason is one of the user's own."""
    columns = reason_columns(table)[:1]
    cells = table.rows(columns) if columns else ()
    return {number: reason for number, (cell,) in cells if (reason := plain_word(cell))}


def reason_columns(table: Table) -> list[int]:
    return LABELS.stating(REASON).matches(table.columns)


def holds_suggestions(path: Path, options: ReadOptions) -> bool:
    with suppress(InputError):
        return bool(reason_columns(open_table(path, options, [TEXT.stating(options.text_column), LABELS])))
    return False
