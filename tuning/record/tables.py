"""Parquet files in a search folder."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from tuning.record.folder import Folder

_FORMAT = 1


def write_table(folder: Folder, name: str, table: pa.Table, **about: str) -> None:
    content = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"vhaf_format": str(_FORMAT), **about}), content)
    folder.write(name, content.getvalue())


def read_table(folder: Folder, name: str) -> pa.Table:
    return pq.read_table(io.BytesIO(folder.read(name)))


def is_of_a_search(folder: Folder, name: str) -> bool:
    try:
        with folder.fetched(name) as path:
            return b"vhaf_format" in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False
