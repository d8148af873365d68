"""The labels in a cell: a list, a list printed as text, or text with separators."""

import ast
import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from vhaf.data.cells import cell_text, tidy_text
from vhaf.data.columns import LABELS
from vhaf.data.limits import MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS
from vhaf.data.notes import quoted

Labels = tuple[str, ...]

NO_SEPARATOR = "none"
_SEPARATORS = (";", "|", "\n", ",")  # in the order of how unlikely each is within a name
_RARE_SEPARATORS = ("#", "/", "+", " ")
_QUOTED_LIST = re.compile(r"""(c?\(|\[|\{)[\s\[{]*(np\.str_\()?['"]""")
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}|(?:set)?\(\)")


class AmbiguousCell(ValueError):
    def __init__(self, cell: str, separator: str, otherwise: str) -> None:
        super().__init__(
            f"cannot tell whether {separator!r} separates labels in {quoted(cell)}; "
            f"pass --label-separator {separator!r} if it does, else --label-separator {otherwise!r}"
        )
        self.cell = cell


def label_name(value: object) -> str:
    name = tidy_text(value)
    if len(name) > MAX_LABEL_CHARACTERS:
        raise ValueError(
            f"a label of {len(name):,} characters is over the limit of {MAX_LABEL_CHARACTERS:,}; "
            "check --labels-column"
        )
    return name


_known_name = lru_cache(maxsize=4096)(label_name)


def listed_labels(cell: Any) -> Labels:
    """The labels in a cell that is not plain text. The items of a list are never split."""
    if isinstance(cell, dict):
        return _object_labels(cell)
    names: list[str] = []
    for item in cell if isinstance(cell, list | tuple | set) else [cell]:
        if isinstance(item, str):
            names.append(_known_name(item))
        elif isinstance(item, dict):
            names += _object_labels(item)
        elif isinstance(item, list | tuple | set):
            raise _not_labels(cell)
        else:
            names.append(label_name(item))
    return tuple(filter(None, names))


def _object_labels(cell: dict[Any, Any]) -> Labels:
    """Labelling tools write {"choices": […]}, {"category": "a", "polarity": …} or {"a": 1, "b": 0}."""
    if all(value in (0, 1, None) for value in cell.values()):
        return listed_labels([name for name, value in cell.items() if value])
    keys = [str(key) for key in cell]
    found = LABELS.matches(keys) or [at for at, key in enumerate(keys) if key == "name"]
    if len(found) != 1:
        raise _not_labels(cell)
    return listed_labels(list(cell.values())[found[0]])


def _not_labels(cell: object) -> ValueError:
    return ValueError(
        f'cannot read {quoted(cell)} as labels; write them as ["a", "b"], or check --labels-column'
    )


def printed_labels(cell: str) -> Labels | None:
    """The labels of a list as Python, NumPy, JSON, R or a database prints it; None for other text."""
    cell = cell.strip()
    if len(cell) > MAX_TEXT_CHARACTERS:
        raise _not_labels(cell)
    if _QUOTED_LIST.match(cell):
        with suppress(ValueError):
            return listed_labels(from_json(cell))
        # NumPy prints no commas, and Python would join ['a' 'b'] into one name.
        literal = re.sub(r"""(['"])\s+(?=['"])""", r"\1,", cell.removeprefix("c").replace("np.str_(", "("))
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return listed_labels(ast.literal_eval(literal))
        if not re.fullmatch(r'\{"[^{}:]*\}', cell):  # PostgreSQL quotes only some names: {"a b",c}
            raise _not_labels(cell)
    if bare := _BARE_LIST.fullmatch(cell):
        inner = " ".join((bare[1] or bare[2] or "").split())
        delimiter = " " if re.fullmatch(r"[\d. ]+", inner) else ";" if ";" in inner else ","
        return listed_labels(next(csv.reader([inner], delimiter=delimiter, skipinitialspace=True)))
    if cell.startswith("[["):
        raise _not_labels(cell)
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
