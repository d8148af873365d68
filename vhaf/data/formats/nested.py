"""Fields inside a cell as columns of their own, named by a path such as `data.text`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vhaf.data.columns import TASK_FIELDS, Role
from vhaf.data.formats.table import Rows, Table
from vhaf.data.label_objects import is_denied, parsed
from vhaf.data.notes import quoted

_Path = tuple[int, list[str]]  # a column, and the steps from it


def with_nested(table: Table, roles: Sequence[Role]) -> Table:
    """With the paths that are stated and, where no column is the text, the fields of a labelling task."""
    stated = [name.strip() for role in roles for name in (role.stated or "").split(",")]
    paths = {name: path for name in stated if name not in table.columns and (path := _path(table, name))}
    for name, (column, steps) in paths.items():
        if all(_follow(cell, steps) in (None, []) for _, (cell,) in table.rows([column])):
            raise table.error(0, f"no row has anything at {quoted(name)}; check the path")
    if not roles[0].matches([*table.columns, *paths]):
        paths |= _task_fields(table)
    if not paths:
        return table
    every = [*((at, []) for at in range(len(table.columns))), *paths.values()]

    def rows(positions: Sequence[int]) -> Rows:
        wanted = [every[at] for at in positions]
        for number, cells in table.rows([column for column, _ in wanted]):
            yield number, [_follow(cell, steps) for cell, (_, steps) in zip(cells, wanted, strict=True)]

    def typed_rows() -> Rows:
        for number, cells in table.whole_rows():
            yield number, [*cells, *(_follow(cells[column], steps) for column, steps in paths.values())]

    return replace(table, columns=[*table.columns, *paths], rows=rows, typed_rows=typed_rows, schema=None)


def _path(table: Table, name: str) -> _Path | None:
    starts = [column for column in table.columns if column and name.startswith((f"{column}.", f"{column}["))]
    if not starts:
        return None
    start = max(starts, key=len)
    steps = re.findall(r"[^.\[\]]+", name[len(start) :])
    return table.columns.index(start), [step for step in steps if step != "*"]


def _task_fields(table: Table) -> dict[str, _Path]:
    found = {}
    for name in (name for name in (*TASK_FIELDS, "task") if name in table.columns):
        column, start = table.columns.index(name), ["data"] * (name == "task")
        for (cell,) in table.head([column]):
            fields = parsed(_follow(cell, start))
            for key, value in fields.items() if isinstance(fields, dict) else ():
                if isinstance(value, str):
                    found[f"{'data' if start else name}.{key}"] = column, [*start, key]
    return found


def _follow(value: Any, steps: list[str]) -> Any:
    """A step that is no number goes into every item of a list."""
    if not steps:
        return value
    value, (step, *rest) = parsed(value), steps
    if isinstance(value, dict):
        return _follow(value.get(step), rest)
    if not isinstance(value, list | tuple):
        return None
    if step.isdecimal():
        chosen = value[int(step)] if int(step) < len(value) else None
        return None if is_denied(chosen) else _follow(chosen, rest)
    found = (_follow(item, steps) for item in value if not is_denied(item))
    return [
        each for item in found for each in (item if isinstance(item, list) else [item]) if each is not None
    ]
