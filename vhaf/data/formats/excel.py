"""Excel and OpenDocument workbooks, with every cell as text."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import fastexcel
import pyarrow as pa

from vhaf.data.columns import Role
from vhaf.data.formats.table import HEAD_ROWS, Rows, Table, header_of, numbered
from vhaf.data.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, check_limit
from vhaf.data.notes import quoted, some
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError, first_line

_BATCH_ROWS = 4096
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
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
        names = [
            name for name in workbook.sheet_names if name.casefold() == (options.sheet or name).casefold()
        ]
        if not names:
            sheets = some(map(quoted, workbook.sheet_names))
            raise InputError(f"{path}: no sheet is called {options.sheet!r}; give --sheet one of {sheets}")
        loaded = (workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        tables = {
            sheet.name: _as_table(path, workbook, sheet, roles, options)
            for sheet in loaded
            if sheet.width and (options.sheet or sheet.visible == "visible")
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(
            f"{path}: not a readable workbook ({first_line(error)}); save it again, without a password"
        ) from None
    fitting = [name for name, table in tables.items() if roles[0].matches(table.columns)] or list(tables)
    if len(fitting) > 1:
        raise InputError(
            f"{path}: the data could be in {some(map(quoted, fitting))}; choose one with --sheet"
        )
    if not fitting:
        raise InputError(f"{path}: the file has no rows")
    return tables[fitting[0]]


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
            if last:
                width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[1][::-1]))
                unit = f"cells, up to {(last[1] + last[2]).decode()},"
                check_limit(path, width * int(last[2]), MAX_SHEET_CELLS, unit)


def _as_table(
    path: Path,
    workbook: fastexcel.ExcelReader,
    sheet: fastexcel.ExcelSheet,
    roles: Sequence[Role],
    options: ReadOptions,
) -> Table:
    grid, failures = sheet.to_arrow_with_errors()
    # A cell such as #N/A reads as it shows, and as it would in the sheet's CSV export.
    shown = {
        failure.offset_position: _ERRORS.get(failure.detail.rpartition("(")[2].rstrip(")'"), "#VALUE!")
        for failure in (failures.errors if failures else [])
    }
    head = [[cell or "" for cell in row.values()] for row in grid.slice(0, HEAD_ROWS).to_pylist()]
    header, header_row = header_of(head, roles, options)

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
        """A column keeps its type where all of its cells have one, and is text otherwise."""
        body = workbook.load_sheet(sheet.name, header_row=None, skip_rows=header_row, schema_sample_rows=None)
        typed = body.to_arrow()
        is_aligned = typed.shape == (grid.num_rows - header_row, grid.num_columns)
        columns = [
            at
            for at in range(grid.num_columns)
            if is_aligned and not pa.types.is_string(typed.schema.types[at])
        ]
        for index, (number, cells) in enumerate(rows(range(grid.num_columns))):
            cells = list(cells)
            for at in columns:
                if (value := typed.column(at)[index].as_py()) is not None:
                    cells[at] = int(value) if isinstance(value, float) and value.is_integer() else value
            yield number, cells

    return Table(path, numbered(header, grid.num_columns), rows, header_row=header_row, typed_rows=typed_rows)
