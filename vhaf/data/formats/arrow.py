"""Parquet and Arrow files, a batch at a time, with the names of Hugging Face's `ClassLabel` numbers."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vhaf.data.columns import LABELS, Role
from vhaf.data.formats.table import Rows, Table
from vhaf.data.limits import MAX_FILE_BYTES, MAX_PARQUET_ROWS, check_limit
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError, first_line

Batches = Callable[[list[str]], Iterator[pa.RecordBatch]]  # with at least these columns


def open_parquet(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    with _explained(path, "Parquet"), pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    check_limit(path, unpacked, MAX_FILE_BYTES, "bytes unpacked")
    check_limit(path, metadata.num_rows, MAX_PARQUET_ROWS, "rows")

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches(4096, columns=list(dict.fromkeys(names)))

    return _as_table(path, "Parquet", schema, batches, options)


def open_arrow(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        with pa.memory_map(str(path)) as file:
            yield from pa.ipc.open_stream(file)

    with _explained(path, "Arrow"), pa.memory_map(str(path)) as file:
        schema = pa.ipc.open_stream(file).schema
    return _as_table(path, "Arrow", schema, batches, options)


def _as_table(path: Path, kind: str, schema: pa.Schema, batches: Batches, options: ReadOptions) -> Table:
    with _explained(path, kind):
        features = (
            json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
        )
    # Two names under a class's own column are its no and its yes.
    labels = LABELS.stating(options.labels_column)
    decoded = {
        name: feature
        for name, feature in features.items()
        if '"ClassLabel"' in json.dumps(feature)
        and (labels.matches([name]) or not isinstance(feature, dict) or len(feature.get("names", ())) != 2)
    }

    def rows(positions: Sequence[int], decoded: dict[str, Any] = decoded) -> Rows:
        names, first = [schema.names[at] for at in positions], 1
        with _explained(path, kind):
            for batch in batches(names):
                columns = (
                    [_named(cell, decoded[name]) for cell in batch[name].to_pylist()]
                    if name in decoded
                    else batch[name].to_pylist()
                    for name in names
                )
                yield from enumerate(zip(*columns, strict=True), first)
                first += batch.num_rows

    return Table(path, schema.names, rows, schema=schema, typed_rows=partial(rows, range(len(schema)), {}))


def _named(cell: Any, feature: Any) -> Any:
    """A negative number is Hugging Face's way to withhold a label."""
    feature = feature[0] if isinstance(feature, list) and feature else feature
    if not isinstance(feature, dict):
        return cell
    inner = feature.get("feature", feature) if "_type" in feature else feature
    if isinstance(cell, list):
        return [_named(each, inner) for each in cell]
    if isinstance(cell, dict):
        return {key: _named(each, inner.get(key)) for key, each in cell.items()}
    if isinstance(cell, int) and feature.get("_type") == "ClassLabel":
        return feature["names"][cell] if cell >= 0 else None
    return cell


@contextmanager
def _explained(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, LookupError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path}: not a readable {kind} file ({first_line(error)!r}); export it again"
        ) from None
