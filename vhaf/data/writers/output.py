"""What the writers are given, and a cell's value where a format has only text for it."""

import datetime
import json
import math
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from vhaf.data.formats.table import Rows, Table


@dataclass(frozen=True)
class OutputTable:
    source: Table
    added: dict[str, pa.DataType]  # the further columns
    rows: Rows  # the source's cells, and then the further ones
    text_position: int = 0  # in a sheet, the further columns must sort together with this one

    @property
    def columns(self) -> list[str]:
        return [*self.source.columns, *self.added]


def finite(cell: Any) -> Any:
    """JSON has no NaN and no Infinity, so they become null, at any depth."""
    if isinstance(cell, dict):
        return {key: finite(each) for key, each in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(finite, cell))
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
        return as_text("; ".join(cell))
    if isinstance(cell, list | dict):
        return as_text(json.dumps(finite(cell), ensure_ascii=False, default=as_text))
    if isinstance(cell, datetime.timedelta):  # 30:00:00, as a sheet shows it
        hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours}{str(datetime.timedelta(seconds=rest.total_seconds()))[1:]}"
    return "" if cell is None else str(cell)
