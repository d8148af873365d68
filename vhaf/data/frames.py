"""Data that a program holds. It becomes a file, and is read as a user's files are."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vhaf.data.cells import tidy_text
from vhaf.data.layouts import UNKNOWN_COLUMN
from vhaf.data.notes import quoted
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.errors import InputError, first_line

_COLUMNS = {"text_column": "text", "labels_column": "labels"}
# A matrix leaves nothing open: each of its columns is a class, and a row of zeros has none.
_OF_A_MATRIX = {
    **_COLUMNS,
    **dict.fromkeys(["blank_rows", "skip_labels", "polarity_values"], "none"),
    **dict.fromkeys(["class_names", "absent"]),
}


def _in_pandas(data: Any) -> Any:
    """Polars, Arrow and Hugging Face's data sets all have this method."""
    return data.to_pandas() if hasattr(data, "to_pandas") else data


@contextmanager
def as_file(frame: Any) -> Iterator[Path]:
    """JSON Lines, whose cells can be of any kind. An error in it names the data frame's row."""
    if not isinstance(frame := _in_pandas(frame), pd.DataFrame):
        raise InputError(f"data: give a path or a data frame, not {quoted(frame)}")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the data frame has two columns called {quoted(name)}; rename one")
    with tempfile.TemporaryDirectory(prefix="vhaf-") as scratch:
        path = Path(scratch, "data-frame.jsonl")
        try:
            frame.to_json(path, orient="records", lines=True, date_format="iso", default_handler=str)
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"the data frame has a cell that is no text, number or list ({first_line(error)}); "
                "give only the columns of the text and the labels"
            ) from None
        try:
            yield path
        except InputError as error:
            message = str(error).replace(f"{path}, line", f"{path}, row")
            raise InputError(message.replace(str(path), "the data frame")) from None


@dataclass(frozen=True)
class Labelled:
    """Texts with scikit-learn's `y`, as a table."""

    frame: pd.DataFrame
    options: Mapping[str, str | None]  # the reading options that its form settles
    columns: list[Any] | None = None  # what the user calls the classes of an indicator matrix


def labelled(
    texts: Sequence[str], y: Any, classes: Sequence[Any] | None = None, *, fitted: Sequence[Any] = ()
) -> Labelled:
    """Rows pair by position, whatever their index. `classes` names the columns of a matrix.

    Once there are `fitted` classes, those name the columns that have no names, and `y` may have either form.
    """
    y = y.toarray() if hasattr(y, "toarray") else _in_pandas(y)
    if isinstance(y, str | bytes | Mapping) or not isinstance(y, Iterable):
        raise InputError(f"y: give the labels of each text, not {quoted(y)}")
    cells = y.to_numpy(object) if isinstance(y, pd.DataFrame) else y
    cells = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
    if len(cells) != len(texts):
        raise InputError(f"there are {len(texts):,} texts, and labels for {len(cells):,}")
    if (has_RN := _indicators(cells)) is not None:
        given = y.columns if isinstance(y, pd.DataFrame) else fitted or range(has_RN.shape[1])
        return _of_matrix(texts, has_RN, list(given if classes is None else classes))
    if classes is not None and not fitted:
        raise InputError("classes names the columns of a 0/1 matrix, and y is no such matrix; leave it out")
    if isinstance(y, pd.DataFrame) and y.shape[1] > 1:  # such as a column of polarities for each class
        frame = y.reset_index(drop=True)
        frame.insert(0, "text" + "_" * ("text" in frame), texts)
        return Labelled(frame, {"text_column": frame.columns[0], "labels_column": "2-"})
    if getattr(y, "shape", ())[1:] == (1,):
        cells = [cell for (cell,) in cells]
    elif isinstance(y, np.ndarray) and y.ndim > 1 and y.dtype.kind in "iuf":
        raise InputError("y: a matrix must hold only 0 and 1, or NaN where a label is unknown")
    return Labelled(pd.DataFrame({"text": texts, "labels": pd.Series(cells, dtype=object)}), _COLUMNS)


def _indicators(rows: list[Any]) -> np.ndarray | None:
    """[R, N] of 0, 1 and NaN, if the rows are that."""
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    if len(widths) != 1 or min(widths) < 2:
        return None
    cells = pd.Series([cell for row in rows for cell in row], dtype=object)
    if not all(isinstance(cell, Real | np.bool_) and cell in (0, 1) for cell in cells.dropna()):
        return None
    return cells.to_numpy(float, na_value=np.nan).reshape(len(rows), -1)


def _of_matrix(texts: Sequence[str], has_RN: np.ndarray, columns: list[Any]) -> Labelled:
    if len(columns) != has_RN.shape[1]:
        raise InputError(f"y has {has_RN.shape[1]} columns, and classes has {len(columns)} names")
    names_N = np.array(list(map(class_name, columns)), object)
    _check_are_classes(names_N.tolist())
    cells = {"labels": has_RN == 1} | ({UNKNOWN_COLUMN: np.isnan(has_RN)} if np.isnan(has_RN).any() else {})
    listed = {column: [names_N[row_N].tolist() for row_N in own_RN] for column, own_RN in cells.items()}
    return Labelled(pd.DataFrame({"text": texts, **listed}), _OF_A_MATRIX, columns)


def class_name(column: object) -> str:
    """What a model calls the class of a matrix's column."""
    return tidy_text(str(column))


def _check_are_classes(names: list[str]) -> None:
    """Each must be read as itself, as `none` and `food#positive` are not, or it would never be predicted."""
    frame = pd.DataFrame({"text": [f"sentence {at}" for at in range(len(names))]})
    with as_file(frame.assign(labels=[[name] for name in names])) as path:
        read = read_labelled(path, ReadOptions.parse(_OF_A_MATRIX))
    for name, (_, labels) in zip(names, read, strict=False):
        if labels != [name] or names.count(name) > 1:
            meaning = f"the class {quoted(labels[0])}" if labels else "no class"
            raise InputError(
                f"y: the column {quoted(name)} would be read as {meaning}, and not as a class of its own; "
                "rename or drop it, or give each text's labels as a list"
            )
