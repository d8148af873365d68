"""Requests and their answers: the same behind `vhaf serve` and in a registered model."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vhaf.data.notes import quoted, some
from vhaf.data.writers.output import finite
from vhaf.errors import InputError
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.text import as_text
from vhaf.settings import unknown

if TYPE_CHECKING:
    from vhaf.prediction.model import Model

# A signature has no null, so these stand for a parameter that is left out.
ABSENT: dict[str, Any] = {
    "support": {},
    "explain": False,
    "precision": 0.0,
    "recall": 0.0,
    "threshold": -1.0,
    "top": 0,
}
_ANSWERED = ("text", "labels", "scores", "polarity", "sentences", "explanation", "truncated")
_KEPT_SUPPORT_SETS = 8
_FORM = '"params": {"support": {"examples": [{"text": "…", "labels": ["…"]}, …]}}'


class Service:
    def __init__(
        self, load: Callable[[], "Model"], usual: Classifier | None = None, most_texts: float = np.inf
    ) -> None:
        """`usual` answers the requests that need nothing else, so that the model may never have to load."""
        self._model, self._usual, self._most_texts = cache(load), usual, most_texts
        self._built, self._building = lru_cache(_KEPT_SUPPORT_SETS)(self._build), threading.Lock()

    def answer(self, inputs: Any, params: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        if not isinstance(params := {} if params is None else params, Mapping):
            raise InputError(f"the params must map names to values, not {quoted(params)}")
        for name in params.keys() - ABSENT.keys():
            raise InputError(unknown("parameter", name, ABSENT))
        given = {name: value for name, value in params.items() if value is not None and value != ABSENT[name]}
        rows, explain = _rows(inputs, self._most_texts), given.get("explain", False)
        if not isinstance(explain, bool | np.bool_):
            raise InputError(f"explain is true or false, not {quoted(explain)}")
        wanted = json.dumps([given.get(name) for name in ("support", "precision", "recall")])
        if not (classifier := self._usual) or explain or wanted != "[null, null, null]":
            with self._building:
                self._model()
            classifier = self._built(wanted)
        texts = [row["text"] for row in rows]
        found = classifier.predict(
            texts, bool(explain), threshold=given.get("threshold"), top=given.get("top")
        )
        passed = ({name: value for name, value in row.items() if name not in _ANSWERED} for row in rows)
        return [own | each.as_dict() for own, each in zip(passed, found, strict=True)]

    def _build(self, wanted: str) -> Classifier:
        (support, precision, recall), model = json.loads(wanted), self._model()
        if precision is not None or recall is not None:
            model = model.with_target(precision=precision, recall=recall)
        if support is None:
            try:
                return model.classifier()
            except InputError:
                raise InputError(f"this model has no support set of its own; send one as {_FORM}") from None
        if not isinstance(support, dict) or support.keys() - {"examples", "descriptions"}:
            raise InputError(f'a support set has "examples", "descriptions" or both: {_FORM}')
        return model.with_support(support.get("examples") or [], support.get("descriptions"))


def check_distinct(columns: list[Any]) -> None:
    for name in (name for name, count in Counter(columns).items() if count > 1):
        raise InputError(f"two columns are called {quoted(name)}; give each a name of its own")


def _rows(inputs: Any, most: float) -> list[dict[str, Any]]:
    """Of a string, a list of strings or of records, a mapping of columns, or a data frame."""
    if isinstance(inputs, pd.DataFrame):
        inputs = inputs.set_axis(["text"], axis=1) if list(inputs.columns) == [0] else inputs
        check_distinct(list(inputs.columns))
        inputs = dict(inputs.items())
    columns = (
        {str(name): _listed(cells) for name, cells in inputs.items()} if isinstance(inputs, Mapping) else {}
    )
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise InputError(f"{some(map(quoted, columns))} must be lists of one length")
    if (count := max(lengths, default=0) if columns else len(_listed(inputs))) > most:
        raise InputError(f"{count:,} texts is over the limit of {most:,} in a request")
    if columns:
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    else:
        rows = [dict(each) if isinstance(each, Mapping) else {"text": each} for each in _listed(inputs)]
    for number, row in enumerate(rows, 1):
        if "text" not in row:
            raise InputError(f'row {number} has no "text", only {quoted(list(row))}')
        # MLflow's server makes an array of each value in a record.
        row.update({name: cell.tolist() for name, cell in row.items() if isinstance(cell, np.ndarray)})
        try:
            row.update(finite(row))
        except RecursionError:
            raise InputError(f"row {number} is nested too deeply") from None
        row["text"] = as_text(row["text"], number)
    return rows


def _listed(cells: Any) -> list[Any]:
    cells = cells.tolist() if isinstance(cells, np.ndarray | pd.Series) else cells
    return list(cells) if isinstance(cells, list | tuple) else [cells]
