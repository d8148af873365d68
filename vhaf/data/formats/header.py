"""Where the header is in a grid of cells. Only titles may stand above it, since those rows are skipped."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vhaf.data.columns import LABELS, POSITIONS, TEXT, Role
from vhaf.data.options import ReadOptions
from vhaf.data.questions import Answer

HEAD_ROWS = 50  # how far down the header may be
_NUMBER = re.compile(r"\s*-?\d[\d.,:/ -]*")

Grid = Sequence[Sequence[str]]


class Header(NamedTuple):
    columns: list[str]
    row: int  # counted from 1; 0 where there is none
    rank: tuple[int, ...] = ()  # of one that names the main column; a more complete one is greater
    alternatives: Sequence[Answer] = ()


def header_of(head: Grid, roles: Sequence[Role], options: ReadOptions) -> Header:
    if not head:
        return Header([], 0)
    if options.no_header and not options.header_row:
        is_plainly_one = TEXT.matches(head[0]) and LABELS.matches(head[0])
        return Header([], 0, (), [Answer({"header_row": 1})] if is_plainly_one else [])
    named = {index: _rank(row, roles) for index, row in enumerate(head) if roles[0].matches(row)}
    if options.header_row:
        index = min(options.header_row, len(head)) - 1
    elif certain := [index for index in named if _has_only_titles_above(head, index, roles)]:
        index = max(certain, key=named.__getitem__)
    elif any(POSITIONS.fullmatch(role.stated or "") for role in roles):  # rows may be wider than it
        index = max(range(len(head)), key=lambda index: min(_filled(head[index]), 2))
    else:
        index = max(
            range(len(head)), key=lambda at: (at not in named, not _is_data(head[at]), _width(head[at]))
        )
    others = [
        Answer({"header_row": at + 1}, "the rows above it are no data")
        for at in named
        if at != index and not _is_data(head[at])
    ]
    return Header([name.strip() for name in head[index]], index + 1, named.get(index, ()), others[:1])


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _width(row: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def _is_data(row: Sequence[str]) -> bool:
    """It is empty, or starts with a number such as an id or a date."""
    return not _filled(row) or bool(_NUMBER.fullmatch(row[0]))


def _rank(row: Sequence[str], roles: Sequence[Role]) -> tuple[int, ...]:
    is_certain = any(roles[0].is_certain(row[at]) for at in roles[0].matches(row))
    return all(role.matches(row) for role in roles) * _filled(row), _width(row), is_certain


def _has_only_titles_above(head: Grid, index: int, roles: Sequence[Role]) -> bool:
    """Below a row that is as wide, a word such as "text" is a value, and not a column's name."""
    header, above = head[index], [row for row in head[:index] if _filled(row)]
    if not above:
        return True
    is_complete, width, is_certain = _rank(header, roles)
    is_set_apart, is_data = not _filled(head[index - 1]), _is_data(header)
    if is_complete and not is_data and (is_certain or is_set_apart):
        return True
    below = [len(row) >= width for row in head[index + 1 :] if _filled(row)]
    if 2 * sum(below) < len(below):  # a sentence that was cut at its commas
        return False
    if len(above) == _filled(above[0]) == 1 and is_set_apart:
        return True
    return all(
        _filled(row) == 1 < _filled(header)
        or (_filled(row) < _filled(header) and (is_complete or _width(row) < width) and not is_data)
        for row in above
    )
