"""Excel workbooks. One that was read is copied whole, with the further columns beside its data."""

import datetime
import math
import re
import warnings
import zipfile
from contextlib import closing
from copy import copy
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from vhaf.data.formats.table import Table
from vhaf.data.writers.output import OutputTable, as_text
from vhaf.errors import InputError, first_line

_ROWS, _COLUMNS, _CHARACTERS, _EXACT_INTEGERS = 1_048_576, 16_384, 32_767, 10**15
_NEEDS_ESCAPE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FORMULA_CELL = re.compile(r'<c r="(\w+)"((?: s="\d+")?)[^>]*>(<f[^<]*(?:</f>)?)(?:<v ?/>|<v></v>)')


def check_fits_a_sheet(table: Table, added_columns: int, *, in_pieces: bool = False) -> None:
    def refuse(what: str) -> InputError:
        return InputError(f"{table.path}: {what} is more than a sheet holds; write CSV or Parquet")

    if (width := len(table.columns) + added_columns) > _COLUMNS:
        raise refuse(f"{width:,} columns")
    for count, (number, cells) in enumerate(table.whole_rows(), 1):
        if count == _ROWS and not in_pieces:
            raise refuse(f"{table.unit} {number:,}")
        if (longest := max(map(len, map(as_text, cells)), default=0)) > _CHARACTERS:
            raise refuse(f"a cell of {longest:,} characters in {table.unit} {number:,}")


def write_workbook(path: Path, output: OutputTable) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    check_fits_a_sheet(output.source, len(output.added))
    if output.source.sheet and output.source.path.suffix.lower() in (".xlsx", ".xlsm"):
        with warnings.catch_warnings(action="ignore"):  # of each part that openpyxl does not know
            _extend(path, output)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(output.source.sheet or "Sheet1")
    try:
        sheet.append([_fill(WriteOnlyCell(sheet), name) for name in output.columns])
        for _, cells in output.rows:
            sheet.append([_fill(WriteOnlyCell(sheet), cell) for cell in cells])
    finally:
        sheet.close()
    book.save(path)


def _fill(cell: Any, value: Any) -> Any:
    if isinstance(value, datetime.datetime | datetime.time):
        value = value.replace(tzinfo=None)
    if (
        (isinstance(value, int) and abs(value) < _EXACT_INTEGERS)
        or (isinstance(value, float) and math.isfinite(value))
        or (isinstance(value, datetime.date) and value.year >= 1900)
        or isinstance(value, datetime.time | datetime.timedelta)
    ):
        cell.value = value
    elif (text := as_text(value)) and value == value:  # NaN is not equal to itself
        cell.value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        cell.data_type = "s"  # also where it starts with =
    return cell


def _extend(path: Path, output: OutputTable) -> None:
    import openpyxl

    source, kept = output.source, len(output.source.columns)
    try:
        book = openpyxl.load_workbook(source.path, rich_text=True)
    except Exception as error:  # each part's reader has exceptions of its own
        raise InputError(
            f"{source.path}: the workbook cannot be copied ({first_line(error)}); write CSV or Parquet"
        ) from None
    sheet = book[source.sheet]
    filled = (cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None)
    last = max([max(filled), *(each.max_col for each in sheet.merged_cells.ranges)])
    if source.header_row:
        for column, name in enumerate(output.added, last + 1):
            title = _fill(sheet.cell(source.header_row, column), name)
            title._style = copy(sheet.cell(source.header_row, last)._style)
        _widen_filters(sheet, source.header_row, last, list(output.added))
    for number, cells in output.rows:
        for column, value in enumerate(cells[kept:], last + 1):
            _fill(sheet.cell(number, column), value)
    book.save(saved := path.with_name(f"without-results-{path.name}"))
    _with_results(saved, {each.path.lstrip("/"): each.title for each in book.worksheets}, source.path, path)


def _widen_filters(sheet: Any, header_row: int, last: int, names: list[str]) -> None:
    """Or sorting would move the rows away from their labels."""
    from openpyxl.worksheet.cell_range import CellRange
    from openpyxl.worksheet.table import TableColumn

    def widened(holder: Any) -> bool:
        area = CellRange(holder.ref) if holder is not None and holder.ref else None
        if area is None or (area.min_row, area.max_col) != (header_row, last):
            return False
        area.expand(right=len(names))
        holder.ref = area.coord
        return True

    widened(sheet.auto_filter)
    for table in filter(widened, sheet.tables.values()):
        widened(table.autoFilter)
        first = max(column.id for column in table.tableColumns) + 1
        table.tableColumns += [TableColumn(id=number, name=name) for number, name in enumerate(names, first)]


def _with_results(saved: Path, sheets: dict[str, str], original: Path, target: Path) -> None:
    """openpyxl drops the formulas' stored results, without which pandas and previews show empty cells."""
    import openpyxl

    with (
        closing(openpyxl.load_workbook(original, read_only=True, data_only=True)) as results,
        zipfile.ZipFile(saved) as parts,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in parts.namelist():
            content = parts.read(name)
            if name in sheets and b"</f>" in content:
                content = _filled_in(content.decode(), results[sheets[name]]).encode()
            archive.writestr(name, content)


def _filled_in(markup: str, results: Any) -> str:
    from openpyxl.utils.datetime import to_excel

    wanted = {found[1] for found in _FORMULA_CELL.finditer(markup)}
    results.reset_dimensions()
    cells = (cell for row in results.iter_rows() for cell in row if cell.value is not None)
    stored = {cell.coordinate: (cell.data_type, cell.value) for cell in cells if cell.coordinate in wanted}

    def with_result(found: re.Match[str]) -> str:
        if found[1] not in stored:
            return found[0]
        kind, value = stored[found[1]]
        value = to_excel(value, results.parent.epoch) if kind == "d" else int(value) if kind == "b" else value
        kind = {"s": "str", "d": "n"}.get(kind, kind)
        return f'<c r="{found[1]}"{found[2]} t="{kind}">{found[3]}<v>{escape(str(value))}</v>'

    return _FORMULA_CELL.sub(with_result, markup)
