"""Writes a table a row at a time. The file is whole or absent, and no cell of text becomes a formula."""

import csv
import datetime
import json
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vhaf.errors import InputError

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS, _EXACT_IN_A_SHEET = 1_048_576, 16_384, 32_767, 10**15
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*([eE][+-]?\d+)?")
_PARQUET_ROWS = 8192


@dataclass(frozen=True)
class Output:
    columns: list[str]
    rows: Iterable[Sequence[Any]]
    types: Callable[[], list[pa.DataType]]  # of the columns; only Parquet asks


def check_target(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"--out: cannot write {path.name}; end it in {', '.join(WRITERS)}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(
            f"--out: {path} is a folder" if path.is_dir() else f"--out: there is no folder {path.parent}"
        )


def write_table(path: Path, output: Output) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        WRITERS[path.suffix.lower()](Path(scratch, path.name), output)
        Path(scratch, path.name).replace(path)


def distinct_names(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or f"column_{position}"
        while name in found:
            name += f"_{position}"
        found[name] = None
    return list(found)


def types_of(rows: Iterable[Sequence[Any]], width: int) -> list[pa.DataType]:
    """Text, for a column whose cells have no type in common."""
    types, rows = [pa.null()] * width, iter(rows)
    while batch := list(islice(rows, _PARQUET_ROWS)):
        for at, cells in enumerate(zip(*batch, strict=True)):
            try:
                schemas = [pa.schema({"": types[at]}), pa.schema({"": pa.array(cells).type})]
                types[at] = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            except (pa.ArrowException, OverflowError, UnicodeError):
                types[at] = pa.string()
    return [pa.string() if pa.types.is_null(each) or "struct<>" in str(each) else each for each in types]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
        return _text("; ".join(cell))
    if isinstance(cell, list | dict):
        return _text(json.dumps(cell, ensure_ascii=False, default=str))
    return "" if cell is None else str(cell)


def _write_csv(path: Path, output: Output) -> None:
    def harmless(cell: Any) -> str:
        text = _text(cell)
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

    # With the mark, Excel knows that it is UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(harmless, output.columns))
        writer.writerows(map(harmless, row) for row in output.rows)


def _write_json_lines(path: Path, output: Output) -> None:
    names = distinct_names(output.columns)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for row in output.rows:
            cells = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row)
            print(
                json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False, default=str), file=file
            )


def _write_parquet(path: Path, output: Output) -> None:
    schema, rows = (
        pa.schema(zip(distinct_names(output.columns), output.types(), strict=True)),
        iter(output.rows),
    )
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, _PARQUET_ROWS)):
            columns = [
                [None if cell is None else _text(cell) for cell in cells] if kind == pa.string() else cells
                for cells, kind in zip(zip(*batch, strict=True), schema.types, strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))


def _write_workbook(path: Path, output: Output) -> None:
    import xlsxwriter

    def refuse(what: str) -> InputError:
        return InputError(f"--out: {what} is more than a sheet holds; write .csv or .parquet")

    if len(output.columns) > _SHEET_COLUMNS:
        raise refuse(f"{len(output.columns):,} columns")
    options = {
        "constant_memory": True,
        "tmpdir": str(path.parent),
        "remove_timezone": True,
        "use_zip64": True,
    }
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        day, moment = (
            book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )
        for row, cells in enumerate(chain([output.columns], output.rows)):
            if row == _SHEET_ROWS:
                raise refuse(f"row {row + 1:,}")
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif isinstance(cell, int | float) and abs(cell) < _EXACT_IN_A_SHEET:
                    sheet.write_number(row, column, cell)
                elif isinstance(cell, datetime.date) and cell.year >= 1900:
                    has_time = isinstance(cell, datetime.datetime) and cell.time() != datetime.time()
                    sheet.write_datetime(row, column, cell, moment if has_time else day)
                elif len(text := _text(cell)) > _SHEET_CHARACTERS:
                    raise refuse(f"a cell of {len(text):,} characters in row {row + 1:,}")
                elif text and cell == cell:  # NaN is not equal to itself
                    # XlsxWriter would take a text in these tags for its own markup.
                    sheet.write_string(
                        row, column, f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
                    )


WRITERS = {
    ".csv": _write_csv,
    ".tsv": _write_csv,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
