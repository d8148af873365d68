"""Excel and OpenDocument workbooks: every cell as text, and for a copy of the table as it is stored."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import fastexcel
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from vhaf.data.columns import Role
from vhaf.data.formats.header import HEAD_ROWS, header_of
from vhaf.data.formats.table import Rows, Table, numbered
from vhaf.data.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, check_limit
from vhaf.data.notes import quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.questions import Answer, Question
from vhaf.errors import InputError, first_line

_BATCH_ROWS = 4096
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*<(?!/)')
_ERRORS = {
    "NA": "#N/A",
    "Div0": "#DIV/0!",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
}


def open_excel(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    try:
        _check_size(path)
        workbook = fastexcel.read_excel(path)
        with CalamineWorkbook.from_path(path) as book:  # loading a sheet that is a chart prints a complaint
            sheets = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [name for name in sheets if name.casefold() == (options.sheet or name).casefold()]
        if not names:
            raise _which(f"{path}: no sheet is called {options.sheet!r}, only", sheets)
        loaded = (workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        tables = {
            sheet.name: _as_table(path, sheet, roles, options)
            for sheet in loaded
            if sheet.width and (options.sheet or sheet.visible == "visible")
        }
    except (
        fastexcel.FastExcelError,
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
    ) as error:
        raise InputError(
            f"{path}: not a readable workbook ({first_line(error)}); save it again, without a password"
        ) from None
    fitting = [name for name, table in tables.items() if roles[0].matches(table.columns)] or list(tables)
    if len(fitting) > 1:
        raise _which(f"{path}: the data could be in", fitting)
    if not fitting:
        raise InputError(f"{path}: the file has no rows")
    return tables[fitting[0]]


def _which(cause: str, sheets: list[str]) -> Question:
    return Question(f"{cause} {some(map(quoted, sheets))}", *(Answer({"sheet": name}) for name in sheets[:8]))


def _check_size(path: Path) -> None:
    """The reader fills the rectangle up to a sheet's last cell, so one stray cell can exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_limit(
            path, sum(part.file_size for part in archive.infolist()), MAX_FILE_BYTES, "bytes unpacked"
        )
        for name in archive.namelist():
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last and _cells_up_to(*last.groups()) > MAX_SHEET_CELLS:
                # The stated size includes cells that have only a style, which the reader skips.
                column, row = b"A", b"1"
                for cell in _FILLED_CELL.finditer(archive.read(name)):
                    column, row = (
                        max(column, cell[1], key=lambda each: (len(each), each)),
                        max(row, cell[2], key=int),
                    )
                check_limit(
                    path,
                    _cells_up_to(column, row),
                    MAX_SHEET_CELLS,
                    f"cells, up to {(column + row).decode()},",
                )


def _cells_up_to(column: bytes, row: bytes) -> int:
    return int(row) * sum((letter - ord("@")) * 26**place for place, letter in enumerate(column[::-1]))


def _as_table(path: Path, sheet: fastexcel.ExcelSheet, roles: Sequence[Role], options: ReadOptions) -> Table:
    grid, failures = sheet.to_arrow_with_errors()
    # A cell such as #N/A reads as it shows, and as it would in the sheet's CSV export.
    shown = {
        failure.offset_position: _ERRORS.get(failure.detail.rpartition("(")[2].rstrip(")'"), "#VALUE!")
        for failure in (failures.errors if failures else [])
    }
    head = [[cell or "" for cell in row.values()] for row in grid.slice(0, HEAD_ROWS).to_pylist()]
    header, header_row, _, alternatives = header_of(head, roles, options)

    def rows(positions: Sequence[int]) -> Rows:
        for start in range(header_row, grid.num_rows, _BATCH_ROWS):
            columns = [grid.column(at).slice(start, _BATCH_ROWS).to_pylist() for at in positions]
            for index, cells in enumerate(zip(*columns, strict=True), start):
                if shown:
                    cells = tuple(
                        shown.get((index, at), cell) for at, cell in zip(positions, cells, strict=True)
                    )
                yield index + 1, cells

    def typed_rows() -> Rows:
        """fastexcel gives a column one type. This reader types each cell, but shows no error such as #N/A."""
        with CalamineWorkbook.from_path(path) as workbook:
            stored = islice(workbook.get_sheet_by_name(sheet.name).iter_rows(), header_row, None)
        for (number, texts), values in zip(rows(range(grid.num_columns)), stored, strict=True):
            yield (
                number,
                [text if value == "" else _whole(value) for text, value in zip(texts, values, strict=True)],
            )

    columns = numbered(header, grid.num_columns)
    return Table(
        path,
        columns,
        rows,
        "row",
        header_row,
        typed_rows=typed_rows,
        sheet=sheet.name,
        alternatives=alternatives,
    )


def _whole(value: object) -> object:
    """A sheet has no integers."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value
