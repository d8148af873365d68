"""Which rows a search on own classes has tested on, so that the gate and later searches can use them."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tuning.record.folder import Folder
from tuning.record.tables import read_table, write_table
from vhaf.data.row_split import EarlierSplit, RowSplit
from vhaf.data.rows import Rows

ROWS = "rows.parquet"


def write_split(folder: Folder, split: RowSplit) -> None:
    """Every row's key, and the test rows whole."""
    test, others = split.test, len(split.folds.rows)
    details = (
        [test.labels(row), sorted(test.unknown.get(text, ())), test.polarities.get(text, {})]
        for row, text in enumerate(test.texts)
    )
    columns = {"text": test.texts, "labels": list(map(json.dumps, details))}
    table = {name: pa.array([*cells, *[None] * others], pa.string()) for name, cells in columns.items()}
    write_table(
        folder, ROWS, pa.table({"key": np.concatenate([test.keys_R, split.folds.rows.keys_R]), **table})
    )


def read_split(folder: Folder) -> EarlierSplit | None:
    """None for a search on episodes, or of a format before 3."""
    if not folder.exists(ROWS):
        return None
    table = read_table(folder, ROWS)
    keys_R, is_test_R = table["key"].to_numpy(), table["text"].is_valid().to_numpy()
    return EarlierSplit(keys_R[is_test_R], keys_R[~is_test_R])


def read_test_rows(folder: Folder, classes: list[str]) -> Rows:
    stored = read_table(folder, ROWS).drop_null().to_pylist() if folder.exists(ROWS) else []
    details = {row["text"]: json.loads(row["labels"]) for row in stored}
    return replace(
        Rows.of([(text, own[0]) for text, own in details.items()], classes),
        unknown={text: own[1] for text, own in details.items() if own[1]},
        polarities={text: own[2] for text, own in details.items() if own[2]},
    )
