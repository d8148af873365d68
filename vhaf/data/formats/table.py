"""What every format is read into, and where the header is in a grid of cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vhaf.data.columns import Role
from vhaf.errors import InputError

HEAD_ROWS = 50  # how far down the header may be

Rows = Iterator[tuple[int, Sequence[Any]]]  # each row's number, as the user would count it, and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: Callable[[Sequence[int]], Rows]  # of the columns at these positions, blank rows included
    unit: str = "row"
    header_row: int = 0  # 0 in formats that have none
    fewasp: bool = False  # the columns are then those of a corpus
    typed_rows: Callable[[], Rows] | None = (
        None  # every column with its numbers and dates, where `rows` has text
    )
    schema: Any = None  # Arrow's, in a format that has one

    def error(self, number: int, cause: object) -> InputError:
        return InputError(
            f"{self.path}, {self.unit} {number}: {cause}" if number else f"{self.path}: {cause}"
        )

    def position(self, role: Role) -> int:
        try:
            return role.position(self.columns)
        except ValueError as error:
            raise self.error(self.header_row, error) from None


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
