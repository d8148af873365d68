"""Adds columns to the sheet that a table was read from, so that sorting keeps them with their rows.

No old cell moves, since formulas, charts and other files point at it. The new columns are the first empty
ones after the text, and each filter or Excel table on the text is widened to hold them.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any
from xml.sax.saxutils import escape

from vhaf.data.writers.output import OutputTable, as_text
from vhaf.data.writers.package import Element, Package, Part
from vhaf.data.writers.sheet import (
    COLUMNS,
    ROWS,
    Area,
    Row,
    column_letters,
    escaped,
    fill,
    rows_of,
    show_columns,
)
from vhaf.errors import InputError

_FILTER_NAME = re.compile(r"(_xlnm\.)?_FilterDatabase|.*\.wvu\.FilterData")
_NAMED_AREA = re.compile(r"(.*!)(\$[A-Z]+\$\d+(?::\$[A-Z]+\$\d+)?)", re.DOTALL)
_FIRST_WIDTH, _BUTTON_WIDTH = 30, 4  # in characters: of the labels, and of a filter's button


class SheetExtension:
    """Making one does all that can be refused, before any row is labelled."""

    def __init__(self, package: Package, workbook: Part, output: OutputTable) -> None:
        self._package, self._workbook, self._output = package, workbook, output
        self._header_row = output.source.header_row
        listed = list(workbook.root.find("sheet"))
        self._index = [each.attributes["name"] for each in listed].index(str(output.source.sheet))
        link = next(each for key, each in listed[self._index].attributes.items() if key.endswith(":id"))
        self._sheet = package.part(package.related(workbook.name, "worksheet")[link])
        self._tables = self._related(self._sheet, "table")
        self._survey()
        free = (each for each in count(self._text.left + 1) if each not in self._taken)
        self._names = dict(zip(islice(free, len(output.added)), output.added, strict=True))
        self._right = max(self._names, default=0)
        if self._right > COLUMNS:
            raise self._refusal("the sheet has too few empty columns for the labels; write CSV or Parquet")
        self._headers = {self._header_row: dict(self._names)}  # the new cells, by row and column
        self._totals: set[int] = set()
        self._close_gaps()
        self._widen_filters()
        for table in self._tables:
            self._widen_table(table)
        widths = {column: len(name) + _BUTTON_WIDTH for column, name in self._names.items()}
        if widths:
            show_columns(self._sheet, widths | {min(widths): _FIRST_WIDTH})

    def write_rows(self) -> None:
        kept, labelled = len(self._output.source.columns), self._output.rows
        number, cells = 0, list[Any]()
        for row in rows_of(self._sheet):
            while number < row.number:
                number, whole = next(labelled, (ROWS + 1, []))
                cells = list(whole[kept:])
            if row.number in self._headers:
                model = row.cells.get(self._text.left)
                fill(
                    self._sheet, row, self._headers[row.number], model.attributes.get("s") if model else None
                )
            elif number == row.number and number not in self._totals:
                values = zip(self._names, map(_stored, cells), strict=True)
                fill(self._sheet, row, {column: value for column, value in values if value != ""})
        for _ in labelled:  # whoever watches the rows reports at their end
            pass

    def _survey(self) -> None:
        """Finds the text's column, the columns that are in use beside it, and what must not be sorted."""
        tops = {_area(each.root).top for each in self._tables}
        self._top_rows, top = dict[int, Row](), max(self._header_row, 1)
        self._filled = defaultdict[frozenset[int], list[int]](list)  # the rows that fill the same columns
        first, bottom, formulas = COLUMNS, top, dict[int, int]()
        for row in rows_of(self._sheet):
            filled = frozenset(column for column, cell in row.cells.items() if cell.children)
            first, bottom = min(first, *filled), row.number
            if row.number in tops:
                self._top_rows[row.number] = row
            if row.number >= top:
                self._filled[filled].append(row.number)
                formulas = {
                    at: row.number for at in filled if row.cells[at].children[0].name == "f"
                } | formulas
        text = first + self._output.text_position  # the readers skip empty columns at the left
        self._text = Area(text, top, text, bottom)
        self._blocks = list(self._find_blocks())
        beside = [area for _, area in self._blocks if area.overlaps(self._text._replace(right=COLUMNS))]
        self._taken = set[int]().union(*self._filled, *(area.columns for area in beside))
        # Formulas that adjoin the data are a column of it. Those further off sum it up.
        gap = next(each for each in count(text + 1) if each not in self._taken)
        self._blocks += [
            ("the formula in", Area(at, row, at, row)) for at, row in formulas.items() if at > gap
        ]

    def _find_blocks(self) -> Iterator[tuple[str, Area]]:
        yield from (("the table", _area(each.root)) for each in self._tables)
        for pivot in self._related(self._sheet, "pivotTable"):
            yield from (("the pivot table", _area(each)) for each in pivot.root.find("location"))
        alone = {row for filled, rows in self._filled.items() if len(filled) == 1 for row in rows}
        for area in map(_area, self._sheet.root.find("mergeCell")):
            is_caption = area.top in alone and area.top > self._text.top and area.left <= self._text.left
            if not is_caption:  # such as a footnote across the page
                yield "the merged cell", area

    def _close_gaps(self) -> None:
        """Without a filter, a sort stops at a column that holds only a footnote, unless it has a header."""
        text, top = self._text.left, self._text.top
        joined = set[int]().union(
            *(filled for filled, rows in self._filled.items() if text in filled or rows[0] == top),
            *(area.columns for _, area in self._blocks if area.top <= top <= area.bottom),
        )
        for column in set(range(text, self._right)) - joined:
            self._headers[self._header_row].setdefault(column, _placeholder(column))

    def _widened(self, area: Area) -> Area:
        """A range that sorts the texts, once it holds the new columns too."""
        if area.right >= self._right or not area.overlaps(self._text):
            return area
        gained = area._replace(left=area.right + 1, right=self._right)
        for what, block in self._blocks:
            if block.left > area.right and block.overlaps(gained):
                raise self._in_the_way(f"{what} {block.reference()}")
        return area._replace(right=self._right)

    def _widen(self, part: Part, *elements: Element) -> None:
        for each in elements:
            if "ref" in each.attributes and (wider := self._widened(_area(each))) != _area(each):
                part.set(each, ref=wider.reference())

    def _widen_filters(self) -> None:
        root = self._sheet.root
        self._widen(self._sheet, *root.find("autoFilter", "sortState"))
        for each in root.find("dimension"):
            if _area(each).right < self._right:
                self._sheet.set(each, ref=_area(each)._replace(right=self._right).reference())
        # The workbook names each filter's range once more, and LibreOffice goes by that.
        for each in self._workbook.root.find("definedName"):
            own = each.attributes
            if (
                own.get("localSheetId") == str(self._index)
                and _FILTER_NAME.fullmatch(own["name"])
                and (found := _NAMED_AREA.fullmatch(self._workbook.text(each)))
                and (wider := self._widened(Area.of(found[2]))) != Area.of(found[2])
            ):
                self._workbook.replace(
                    each, each.new(each.name, own, escape(found[1] + wider.reference("$")))
                )

    def _widen_table(self, table: Part) -> None:
        root, area = table.root, _area(table.root)
        if self._widened(area) == area:
            return
        self._widen(table, root, *root.find("autoFilter", "sortState"))
        self._totals.update(
            range(area.bottom, area.bottom - int(root.attributes.get("totalsRowCount", 0)), -1)
        )
        listing = next(root.find("tableColumns"))
        ids = count(max(int(each.attributes["id"]) for each in listing.children) + 1)
        added: list[dict[str, object]] = [
            {"id": next(ids), "name": name} for name in self._column_names(root, area, listing)
        ]
        for query in self._related(table, "queryTable"):
            _add_unbound_fields(query, added)
        table.insert(listing.closing, "".join(listing.new("tableColumn", each) for each in added))
        table.set(listing, count=len(listing.children) + len(added))

    def _column_names(self, table: Element, area: Area, listing: Element) -> Iterator[str]:
        """Excel demands a distinct name for each column of a table, and the same text in its header cell."""
        header = self._top_rows.get(area.top) if table.attributes.get("headerRowCount") != "0" else None
        used = {each.attributes["name"].casefold() for each in listing.children}
        for column in range(area.right + 1, self._right + 1):
            if header and (cell := header.cells.get(column)) and cell.children:
                name = self._stored_text(cell)
            else:
                text = self._names.get(column, _placeholder(column))
                name = escaped(text)
                if header:
                    self._headers.setdefault(area.top, {})[column] = text
            if not name or name.casefold() in used:
                raise self._in_the_way(f"the cell {column_letters(column)}{area.top}")
            used.add(name.casefold())
            yield name.replace("\n", "_x000a_")

    def _stored_text(self, cell: Element) -> str:
        """Nothing for a number or a formula."""
        part, holder = self._sheet, cell.children[0]
        if cell.attributes.get("t") == "s":
            (part,) = self._related(self._workbook, "sharedStrings")
            holder = part.root.children[int(self._sheet.text(holder))]
        pieces = (each for each in holder.children if each.name != "rPh")  # which only says how to pronounce
        return "".join(
            part.text(each) for piece in pieces for each in [*piece.find("t"), piece] if each.name == "t"
        )

    def _related(self, part: Part, kind: str) -> list[Part]:
        return list(map(self._package.part, self._package.related(part.name, kind).values()))

    def _in_the_way(self, what: str) -> InputError:
        return self._refusal(
            f"the filter or table must reach column {column_letters(self._right)} to hold the labels, and "
            f"{what} is in the way; move that further right or to another sheet, or write CSV or Parquet"
        )

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._output.source.path}, sheet {self._output.source.sheet!r}: {cause}")


def _area(element: Element) -> Area:
    return Area.of(element.attributes["ref"])


def _placeholder(column: int) -> str:
    return f"Column {column_letters(column)}"


def _stored(value: Any) -> str | float:
    return value if type(value) in (int, float) and math.isfinite(value) else as_text(value)


def _add_unbound_fields(query: Part, columns: list[dict[str, object]]) -> None:
    """A table that a query fills lists its columns there too, and marks those that the query leaves alone."""
    for refresh in query.root.find("queryTableRefresh"):
        fields = next(refresh.find("queryTableFields"))
        first = max(
            int(refresh.attributes.get("nextId", 1)),
            *(int(each.attributes["id"]) + 1 for each in fields.children),
        )
        for number, column in enumerate(columns, first):
            column |= {"uniqueName": column["id"], "queryTableFieldId": number}
            field = {"id": number, "dataBound": 0, "tableColumnId": column["id"]}
            query.insert(fields.closing, fields.new("queryTableField", field))
        unbound = int(refresh.attributes.get("unboundColumnsRight", 0)) + len(columns)
        query.set(refresh, nextId=first + len(columns), unboundColumnsRight=unbound)
        query.set(fields, count=len(fields.children) + len(columns))
