"""CSV, JSON Lines and Parquet, a row or a batch at a time."""

import csv
import datetime
import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vhaf.data.formats.table import Table
from vhaf.data.writers.output import OutputTable, as_text, finite

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# A phone number, an amount with its unit, or dashes. These can call no function.
_SIGNED_VALUE = re.compile(r" *[+-]([\d\s.,:/()%$€£¥₹'’-]*(\d[eE][+-]?\d+|\d ?[^\W\d_]{1,3}\.?)?|\++)")
_BATCH_ROWS = 8192
_NUMBERS, _DATES = {int, float}, {datetime.date, datetime.datetime}


def write_csv(path: Path, output: OutputTable) -> None:
    def harmless(cell: Any) -> str:
        text = as_text(cell)
        return f"'{text}" if _FORMULA.match(text) and not _SIGNED_VALUE.fullmatch(text) else text

    suffix, source = path.suffix.lower(), output.source
    own = source.delimiter if source.path.suffix.lower() == suffix else None
    # With the mark, Excel knows that it is UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else own or ",")
        writer.writerow(map(harmless, output.columns))
        writer.writerows(map(harmless, cells) for _, cells in output.rows)


def write_json_lines(path: Path, output: OutputTable) -> None:
    names = _distinct_names(output.columns)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for _, row in output.rows:
            record = dict(zip(names, map(finite, row), strict=True))
            print(json.dumps(record, ensure_ascii=False, default=as_text), file=file)


def write_parquet(path: Path, output: OutputTable) -> None:
    types = [*schema_of(output.source).types, *output.added.values()]
    schema = pa.schema(zip(_distinct_names(output.columns), types, strict=True))
    with pq.ParquetWriter(path, schema) as writer:
        while batch := [cells for _, cells in islice(output.rows, _BATCH_ROWS)]:
            columns = list(map(_as_type, zip(*batch, strict=True), types))
            writer.write_table(pa.table(columns, schema=schema))


def schema_of(table: Table) -> pa.Schema:
    """A column is text unless one type holds all of its cells exactly."""
    if table.schema:
        return table.schema
    rows, width = table.whole_rows(), len(table.columns)
    types, kinds = [pa.null()] * width, [set[type]() for _ in range(width)]
    while batch := [cells for _, cells in islice(rows, _BATCH_ROWS)]:
        for at, cells in enumerate(zip(*batch, strict=True)):
            kinds[at] |= {_kind(cell) for cell in cells if cell is not None}
            if kinds[at] == _DATES:
                types[at] = pa.timestamp("us")
                continue
            try:
                schemas = [pa.schema({"": types[at]}), pa.schema({"": pa.array(cells).type})]
                types[at] = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
                types[at] = pa.string()
    # Arrow would make a date of a number, and a number of a truth value.
    are_mixed = (len(own) > 1 and own not in (_NUMBERS, _DATES, {int, _LongInteger}) for own in kinds)
    return pa.schema(
        (name, pa.string() if is_mixed or pa.types.is_null(each) or "struct<>" in str(each) else each)
        for name, each, is_mixed in zip(table.columns, types, are_mixed, strict=True)
    )


class _LongInteger:
    """One that a float cannot hold."""


def _kind(cell: object) -> type:
    return _LongInteger if type(cell) is int and abs(cell) > 2**53 else type(cell)


def _as_type(cells: Sequence[Any], kind: pa.DataType) -> Sequence[Any]:
    if kind == pa.string():
        return [None if cell is None else as_text(cell) for cell in cells]
    if pa.types.is_timestamp(kind):
        midnight = datetime.time()
        return [
            datetime.datetime.combine(each, midnight) if type(each) is datetime.date else each
            for each in cells
        ]
    return cells


def _distinct_names(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or f"column_{position}"
        while name in found:
            name += f"_{position}"
        found[name] = None
    return list(found)
