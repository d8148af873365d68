"""The columns that `vhaf suggest` adds to a table, by which a later search knows its rows."""

from vhaf.data.cells import plain_word
from vhaf.data.columns import LABELS
from vhaf.data.formats.table import Table

GUESS, REASON = "model_guess", "suggested_because"
AT_RANDOM = "drawn at random"


def reasons_for(table: Table) -> dict[int, str]:
    """By the row's number. A row with no reason is one of the user's own.

    Where the reasons were deleted, any row with a guess may have been picked for being hard.
    """
    columns = suggestion_columns(table)[:1]
    cells = table.rows(columns) if columns else ()
    return {number: reason for number, (cell,) in cells if (reason := plain_word(cell))}


def suggestion_columns(table: Table) -> list[int]:
    return [at for name in (REASON, GUESS) for at in LABELS.stating(name).matches(table.columns)]
