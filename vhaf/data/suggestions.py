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
    if REASON not in table.columns:
        return {}
    return {number: reason for number, row in table.named(REASON) if (reason := plain_word(row[REASON]))}


def holds_suggestions(path: Path, options: ReadOptions) -> bool:
    with suppress(InputError):
        return REASON in open_table(path, options, [TEXT.stating(options.text_column), LABELS]).columns
    return False
