"""One sheet of a stored workbook: where its cells are, and new cells and column widths for it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, Self
from xml.sax.saxutils import escape

from vhaf.data.writers.package import Element, Part

ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767  # the most that a sheet and a cell hold
_AREA = re.compile(r"([A-Z]*)(\d*)(?::([A-Z]*)(\d*))?")
_NEEDS_ESCAPE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def escaped(text: str) -> str:
    """A workbook's own spelling of the characters that XML cannot hold."""
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def column_letters(number: int) -> str:
    rest, last = divmod(number - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)


class Area(NamedTuple):
    """Counted from 1, with both ends."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, reference: str) -> Self:
        """Of B2, $A$1:$D$9, A:D or 1:9."""
        if not (found := _AREA.fullmatch(reference.replace("$", "").upper())):
            raise ValueError(f"{reference!r} is no range of cells")
        left, top, right, bottom = found.groups() if ":" in reference else found.groups()[:2] * 2
        return cls(
            column_number(left) or 1, int(top or 1), column_number(right) or COLUMNS, int(bottom or ROWS)
        )

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    def overlaps(self, other: "Area") -> bool:
        across = max(self.left, other.left) <= min(self.right, other.right)
        return across and max(self.top, other.top) <= min(self.bottom, other.bottom)

    def reference(self, mark: str = "") -> str:
        corners = dict.fromkeys([(self.left, self.top), (self.right, self.bottom)])
        return ":".join(f"{mark}{column_letters(column)}{mark}{row}" for column, row in corners)


class Row(NamedTuple):
    number: int
    element: Element
    cells: dict[int, Element]  # by column. One without children is empty, and has at most a style.


def rows_of(sheet: Part) -> Iterator[Row]:
    """Those that hold anything. A row or a cell that states no position follows the one before it."""
    number = 0
    for row in sheet.rows():
        number, column, cells = int(row.attributes.get("r", number + 1)), 0, {}
        for cell in row.children:
            if cell.name == "c":
                column = column_number(cell.attributes.get("r", "").rstrip("0123456789")) or column + 1
                cells[column] = cell
        if any(cell.children for cell in cells.values()):
            yield Row(number, row, cells)


def fill(sheet: Part, row: Row, values: Mapping[int, str | float], style: str | None = None) -> None:
    """Writes into empty cells, by column. Text is stored in its cell, where it cannot become a formula."""
    new, own = row.element.new, row.element.attributes
    style = style or (own.get("s") if own.get("customFormat") in ("1", "true") else None)
    for column, value in sorted(values.items()):
        old = row.cells.get(column)
        place = {"r": f"{column_letters(column)}{row.number}", "s": old.attributes.get("s") if old else style}
        if isinstance(value, str):
            text = new("t", {"xml:space": "preserve"}, escape(escaped(value[:CHARACTERS]), {"\r": "&#13;"}))
            markup = new("c", place | {"t": "inlineStr"}, new("is", {}, text))
        else:
            markup = new("c", place, new("v", {}, repr(value)))
        if old:
            sheet.replace(old, markup)
        else:
            later = (cell.start for at, cell in row.cells.items() if at > column)
            last = row.element.children[-1]  # extensions follow the cells
            sheet.insert(next(later, row.element.closing if last.name == "c" else last.start), markup)
    if values and "spans" in own:  # a hint at the row's columns, which may be left out
        sheet.set(row.element, spans=None)


def show_columns(sheet: Part, widths: Mapping[int, int]) -> None:
    """Gives each its width, and takes it out of any run of hidden columns."""
    root, runs, styles = sheet.root, list[dict[str, object]](), {}
    listings = [each for each in root.children if each.name == "cols"]
    for run in (each.attributes for listing in listings for each in listing.children):
        first, last = int(run["min"]), int(run["max"])
        for column in [*sorted(each for each in widths if first <= each <= last), last + 1]:
            if first < column:
                runs.append({**run, "min": first, "max": column - 1})
            if (first := column + 1) <= last + 1:
                styles[column] = run.get("style")
    runs += [
        {"min": column, "max": column, "width": width, "style": styles.get(column), "customWidth": 1}
        for column, width in widths.items()
    ]
    runs.sort(key=lambda run: int(str(run["min"])))
    for listing in listings:
        sheet.replace(listing, "")
    markup = root.new("cols", {}, "".join(root.new("col", run) for run in runs))
    sheet.insert(next(root.find("sheetData")).start, markup)
