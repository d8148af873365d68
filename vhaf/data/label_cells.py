"""The labels in a cell: text with separators, or a list printed as text."""

import csv
import re
from collections import Counter
from collections.abc import Collection

from vhaf.data.cells import cell_text
from vhaf.data.label_objects import Labels, listed_labels, not_labels, parsed
from vhaf.data.limits import MAX_TEXT_CHARACTERS
from vhaf.data.notes import quoted

NO_SEPARATOR = "none"
_SEPARATORS = (";", "|", "\n", ",")  # in the order of how unlikely each is within a name
_RARE_SEPARATORS = ("#", "/", "+", " ")
_QUOTED_LIST = re.compile(r"""(c?\(|\[|\{)[\s\[{(]*(np\.str_\()?['"]""")
_QUADRUPLE = re.compile(r"-?\d+,-?\d+ (\S+) \d -?\d+,-?\d+")  # ACOS: a span, a class, a polarity, a span
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}|(?:set)?\(\)")


class AmbiguousCell(ValueError):
    def __init__(self, cell: str, separator: str, otherwise: str) -> None:
        super().__init__(
            f"cannot tell whether {separator!r} separates labels in {quoted(cell)}; "
            f"pass --label-separator {separator!r} if it does, else --label-separator {otherwise!r}"
        )
        self.cell = cell


def printed_labels(cell: str) -> Labels | None:
    """The labels of a list as Python, NumPy, JSON, R or a database prints it; None for other text."""
    cell = cell.strip()
    if len(cell) > MAX_TEXT_CHARACTERS:
        raise not_labels(cell)
    if _QUOTED_LIST.match(cell):
        if (value := parsed(cell)) is not cell:
            return listed_labels(value)
        if not re.fullmatch(r'\{"[^{}:]*\}', cell):  # PostgreSQL quotes only some names: {"a b",c}
            raise not_labels(cell)
    if not cell.startswith("[(") and (bare := _BARE_LIST.fullmatch(cell)):
        inner = " ".join((bare[1] or bare[2] or "").split())
        delimiter = " " if re.fullmatch(r"[\d. ]+", inner) else ";" if ";" in inner else ","
        return listed_labels(next(csv.reader([inner], delimiter=delimiter, skipinitialspace=True)))
    if quadruple := _QUADRUPLE.fullmatch(cell):
        return listed_labels(quadruple[1])
    if cell.startswith(("[[", "[(")):
        if (value := parsed(cell)) is cell:
            raise not_labels(cell)
        return listed_labels(value)
    return None


def split_labels(cell: str, separator: str) -> Labels:
    return listed_labels([cell] if separator == NO_SEPARATOR else cell.split(separator))


def find_separator(cells: Collection[str]) -> str:
    """What separates the labels in a column with these distinct cells. A name may contain a comma."""
    texts = {cell: cell_text(cell).casefold() for cell in cells}
    present = [mark for mark in _SEPARATORS if any(mark in text for text in texts.values())]
    chosen = present[0] if present else NO_SEPARATOR
    parts = {cell: _pieces(text, chosen) if present else {text} for cell, text in texts.items()}
    uses = Counter(name for names in set(map(frozenset, parts.values())) for name in names)
    if chosen == "," and max(uses.values(), default=0) < 2:  # no part ever appears apart from the others
        raise AmbiguousCell(next(cell for cell in cells if "," in cell), ",", NO_SEPARATOR)
    for mark in present[1:]:
        for cell, names in parts.items():
            if any(mark in name and _pieces(name, mark) & uses.keys() for name in names):
                raise AmbiguousCell(cell, mark, chosen)
    for mark in () if present else _RARE_SEPARATORS:
        # One such name can be chance: "credit card" beside "credit" and "card".
        joined = [cell for cell, text in texts.items() if mark in text and _pieces(text, mark) <= uses.keys()]
        if len(joined) > 1:
            raise AmbiguousCell(joined[0], mark, NO_SEPARATOR)
    return chosen


def _pieces(text: str, separator: str) -> set[str]:
    return {piece.strip() for piece in text.split(separator)} - {""}
