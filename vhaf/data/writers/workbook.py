"""Excel workbooks. One that was read is copied as it stands, with the further columns beside its data."""

import datetime
import math
import zipfile
import zlib
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from vhaf.data.formats.table import Table
from vhaf.data.writers.output import OutputTable, as_text
from vhaf.data.writers.package import Package
from vhaf.data.writers.sheet import CHARACTERS, COLUMNS, ROWS, escaped
from vhaf.data.writers.sheet_extension import SheetExtension
from vhaf.errors import InputError, first_line

_EXACT_INTEGERS = 10**15
_MEASURED_ROWS, _WIDEST_COLUMN = 100, 70


def check_fits_a_sheet(table: Table, added_columns: int, *, in_pieces: bool = False) -> None:
    def refuse(what: str) -> InputError:
        return InputError(f"{table.path}: {what} is more than a sheet holds; write CSV or Parquet")

    if (width := len(table.columns) + added_columns) > COLUMNS:
        raise refuse(f"{width:,} columns")
    for count, (number, cells) in enumerate(table.whole_rows(), 1):
        if count == ROWS and not in_pieces:
            raise refuse(f"{table.unit} {number:,}")
        if (longest := max(map(len, map(as_text, cells)), default=0)) > CHARACTERS:
            raise refuse(f"a cell of {longest:,} characters in {table.unit} {number:,}")


def write_workbook(path: Path, output: OutputTable) -> None:
    kind = output.source.path.suffix.lower() if output.source.sheet else None
    if path.suffix.lower() == ".xlsm" != kind:
        raise InputError("--out: .xlsm is for the labelled copy of a workbook with macros; end it in .xlsx")
    if kind in (".xlsx", ".xlsm"):
        _write_copy(path, output)
    else:
        _write_new(path, output)


def _write_copy(path: Path, output: OutputTable) -> None:
    with zipfile.ZipFile(output.source.path) as archive:
        package = Package(archive)
        try:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            (workbook,) = package.related("", "officeDocument").values()
            extension = SheetExtension(package, package.part(workbook), output)
            if path.suffix.lower() == ".xlsx":
                package.remove_macros(workbook)
        except InputError:
            raise
        except (ExpatError, LookupError, StopIteration, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{output.source.path}: the workbook cannot be copied ({first_line(error)}); "
                "save it again in a spreadsheet program, or write CSV or Parquet"
            ) from None
        extension.write_rows()
        package.save(path)


def _write_new(path: Path, output: OutputTable) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    check_fits_a_sheet(output.source, len(output.added))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(output.source.sheet or "Sheet1")
    try:
        head = [cells for _, cells in islice(output.rows, _MEASURED_ROWS)]
        for number, column in enumerate(zip(output.columns, *head, strict=False), 1):
            usual = sorted(map(len, map(as_text, column)))[3 * len(column) // 4]
            width = min(max(usual, len(column[0])) + 2, _WIDEST_COLUMN)
            sheet.column_dimensions[get_column_letter(number)].width = width
        for cells in chain([output.columns], head, (cells for _, cells in output.rows)):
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
        cell.value = escaped(text)
        cell.data_type = "s"  # also where it starts with =
    return cell
