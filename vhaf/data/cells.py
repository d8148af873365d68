"""One cell of a table as text. A ValueError here gets its file and row from the caller."""

import math
import re
import unicodedata

from vhaf.data.limits import MAX_TEXT_CHARACTERS
from vhaf.data.notes import quoted

_INVISIBLE = re.compile("[\0\u200b\ufeff\ud800-\udfff]")


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # pandas turns a column of integers with a gap into floats
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return cell_text(" ".join(cell))
    if isinstance(cell, list | tuple | set | dict | bytes):
        raise ValueError(f"expected text, not {quoted(cell)}; correct it or choose another column")
    return str(cell)


def folded(name: str) -> str:
    """The same for names that differ only in case, or in the width of their letters."""
    return unicodedata.normalize("NFKC", name).casefold()


def plain_word(cell: object) -> str:
    """The same for "Yes." and "yes", and for 1 and 1.0."""
    return "" if cell is None else folded(str(cell)).strip().removesuffix(".0").rstrip(".")


def tidy_text(cell: object) -> str:
    """The same text for cells that differ only in spacing, line breaks or invisible characters."""
    text = cell_text(cell)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(
            f"{len(text):,} characters in a cell is over the limit of {MAX_TEXT_CHARACTERS:,}; shorten it"
        )
    if text.isprintable() and "  " not in text:
        return text
    return " ".join(_INVISIBLE.sub("", text).split())
