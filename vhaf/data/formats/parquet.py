"""Parquet, a batch at a time and only the columns that are asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vhaf.data.columns import Role
from vhaf.data.formats.table import Rows, Table
from vhaf.data.limits import MAX_FILE_BYTES, MAX_PARQUET_ROWS, check_limit
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError, first_line


def open_parquet(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    with _opened(path) as file:
        schema, columns, metadata = file.schema_arrow, file.schema_arrow.names, file.metadata
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    check_limit(path, unpacked, MAX_FILE_BYTES, "bytes unpacked")
    check_limit(path, metadata.num_rows, MAX_PARQUET_ROWS, "rows")

    def rows(positions: Sequence[int]) -> Rows:
        names, first = [columns[at] for at in positions], 1
        with _opened(path) as file:
            for batch in file.iter_batches(4096, columns=names):
                yield from enumerate(zip(*(batch[name].to_pylist() for name in names), strict=True), first)
                first += batch.num_rows

    return Table(path, columns, rows, schema=schema)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(
            f"{path}: not a readable Parquet file ({first_line(error)!r}); export it again"
        ) from None
