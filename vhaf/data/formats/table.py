"""What every format is read into, and where the header is in a grid of cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from vhaf.data.columns import LABELS, POSITIONS, TEXT, Role
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError

HEAD_ROWS = 50  # how far down the header may be
_SAMPLE_ROWS = 1000

Rows = Iterator[tuple[int, Sequence[Any]]]  # each row's number, as the user would count it, and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: Callable[[Sequence[int]], Rows]  # of the columns at these positions, blank rows included
    unit: str = "row"
    header_row: int = 0  # 0 in formats that have none
    fewasp: bool = False  # the columns are then those of a corpus
    typed_rows: Callable[[], Rows] | None = None  # every cell as stored, where `rows` has text for it
    schema: Any = None  # Arrow's, in a format that has one

    @property
    def is_positional(self) -> bool:
        return self.columns == numbered([], len(self.columns))

    def head(self, positions: Sequence[int]) -> list[Sequence[Any]]:
        """Enough rows to tell a layout by."""
        return [cells for _, cells in islice(self.rows(positions), _SAMPLE_ROWS)] if positions else []

    def named(self, *names: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's cells under those of `names` that are columns."""
        present = [name for name in dict.fromkeys(names) if name in self.columns]
        for number, cells in self.rows([self.columns.index(name) for name in present]):
            yield number, dict(zip(present, cells, strict=True))

    def error(self, number: int, cause: object) -> InputError:
        return InputError(
            f"{self.path}, {self.unit} {number}: {cause}" if number else f"{self.path}: {cause}"
        )

    def positions(self, role: Role) -> list[int]:
        try:
            return role.positions(self.columns)
        except ValueError as error:
            raise self.error(self.header_row, error) from None

    def position(self, role: Role) -> int:
        try:
            return role.position(self.columns)
        except ValueError as error:
            raise self.error(self.header_row, error) from None


def numbered(header: Sequence[str], width: int) -> list[str]:
    """Columns past the header go by their position."""
    return [*header, *map(str, range(len(header) + 1, width + 1))]


def header_of(
    head: Sequence[Sequence[str]], roles: Sequence[Role], options: ReadOptions
) -> tuple[list[str], int]:
    """The columns' names and their row, which is 0 where there is no header."""
    # One flag holds for several files, of which some may plainly have a header.
    if not head or (options.no_header and not (TEXT.matches(head[0]) and LABELS.matches(head[0]))):
        return [], 0
    likeness, index = find_header(head, roles)
    if not likeness and any(POSITIONS.fullmatch(role.stated or "") for role in roles):
        index = next((index for index, row in enumerate(head) if any(row)), 0)
    return [name.strip() for name in head[index]], index + 1


def find_header(head: Sequence[Sequence[str]], roles: Sequence[Role]) -> tuple[tuple[int, ...], int]:
    """How much the best of the first rows looks like a header (empty if none does), and its index."""
    widths = [max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0) for row in head]
    best: tuple[tuple[int, ...], int] = (), widths.index(max(widths)) if head else 0
    for index, row in enumerate(head):
        if not (found := roles[0].matches(row)):
            continue
        complete = all(role.matches(row) for role in roles[1:])
        certain = any(roles[0].is_certain(row[at]) for at in found)
        # Below a row that is as wide, a word such as "comment" is more likely a value than a column's name.
        if complete or certain or widths[index] > max(widths[:index], default=0):
            filled = sum(bool(cell.strip()) for cell in row)
            likeness = (complete * filled, widths[index], certain and widths[index] == 1)
            best = max(best, (likeness, index), key=lambda candidate: candidate[0])
    return best
