"""JSON and JSON Lines, told apart by their content, since programs save either under both suffixes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from vhaf.data.columns import Role
from vhaf.data.formats.table import Rows, Table, numbered
from vhaf.data.formats.text import read_lines
from vhaf.data.limits import MAX_FILE_BYTES, MAX_NESTING
from vhaf.data.notes import quoted
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError

_FEWASP = TypeAdapter(dict[str, list[tuple[list[str], list[str]]]])
_HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


def open_json(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    if _is_json_lines(path, options):
        return _as_table(path, "line", lambda: _line_values(path, options))
    document = read_document(path, options)
    if isinstance(document, dict) and not roles[0].matches(list(document)) and _is_fewasp(document):
        return _fewasp_table(path, document)
    records = _records(document, roles[0])
    if records is None:
        raise InputError(f'{path}: expected a list of records such as [{{"text": "…", "labels": ["…"]}}]')
    return _as_table(path, "record", lambda: records)


def read_document(path: Path, options: ReadOptions) -> Any:
    """The file's one value; None if it has a value a line."""
    if _is_json_lines(path, options):
        return None
    content = "".join(read_lines(path, options.encoding, MAX_FILE_BYTES))
    try:
        return _parse(content) if content and not content.isspace() else []
    except ValueError as error:
        raise InputError(f"{path}: {_cause(str(error))}") from None


def _parse(text: str) -> Any:
    """Programs that shorten a text can cut an emoji in half. JSON allows that, and this parser does not."""
    return from_json(_HALF_CHARACTER.sub(lambda found: found[1] or "\ufffd", text) if "\\u" in text else text)


def _is_json_lines(path: Path, options: ReadOptions) -> bool:
    lines = (line for line in read_lines(path, options.encoding, MAX_FILE_BYTES) if not line.isspace())
    first, second = next(lines, ""), next(lines, "")
    try:
        return bool(second) and _parse(first) is not None
    except ValueError:
        return False


def _cause(error: str) -> str:
    if "recursion limit" in error:
        return f"nested deeper than the limit of {MAX_NESTING} levels; export only the text and the labels"
    return f"not valid JSON ({error}); correct it there or export the file again"


def _line_values(path: Path, options: ReadOptions) -> Iterator[Any]:
    for number, line in enumerate(read_lines(path, options.encoding), 1):
        try:
            yield None if line.isspace() else _parse(line.rstrip())
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {_cause(str(error).replace('line 1 ', ''))}") from None


def _records(document: Any, main: Role) -> list[Any] | None:
    """The records of a list, of a list under one key, or of any of pandas' layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if found := main.matches(list(document)):
        column = list(document.values())[found[0]]
        if isinstance(column, dict) and _all(dict, document.values()):
            return [{name: cells.get(key) for name, cells in document.items()} for key in column]
        if not isinstance(column, list):
            return [document]
        if not _all(dict, column):
            aligned = all(
                isinstance(cells, list) and len(cells) == len(column) for cells in document.values()
            )
            rows = zip(*document.values(), strict=True) if aligned else None
            return None if rows is None else [dict(zip(document, row, strict=True)) for row in rows]
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and _all(list, data):
        return [dict(zip(map(str, names), row, strict=False)) for row in data]
    nested = [value for value in document.values() if isinstance(value, list) and value and _all(dict, value)]
    if len(nested) == 1:
        return nested[0]
    if _all(dict, document.values()) and any(main.matches(list(row)) for row in document.values()):
        return list(document.values())
    return None if nested else [document]  # its keys are then offered as columns


def _all(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _as_table(path: Path, unit: str, values: Callable[[], Iterable[Any]]) -> Table:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in enumerate(values(), 1):
            if isinstance(value, dict):
                yield number, value
            elif isinstance(value, list):
                yield number, dict(zip(numbered([], len(value)), value, strict=True))
            elif value is None or isinstance(value, str):
                yield number, {"text": value} if value else {}
            else:
                raise InputError(
                    f'{path}, {unit} {number}: expected {{"text": "…", "labels": ["…"]}}, not {quoted(value)}'
                )

    # A key may be missing from any record, so only the whole file tells which columns there are.
    columns = list({key: None for _, record in records() for key in record})

    def rows(positions: Sequence[int]) -> Rows:
        keys = [columns[at] for at in positions]
        return ((number, list(map(record.get, keys))) for number, record in records())

    return Table(path, columns, rows, unit)


def _is_fewasp(document: dict[str, Any]) -> bool:
    listed = [rows[0] for rows in document.values() if isinstance(rows, list) and rows]
    return bool(listed) and all(isinstance(row, list) and row and isinstance(row[0], list) for row in listed)


def _fewasp_table(path: Path, document: dict[str, Any]) -> Table:
    try:
        classes = _FEWASP.validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{path}: expected FewAsp's layout, {{class: [[tokens, labels], …]}} "
            f"at {quoted('/'.join(map(str, problem['loc'])))}: {problem['msg']}"
        ) from None

    def rows(positions: Sequence[int]) -> Rows:
        listed = ((" ".join(tokens), labels, name) for name in classes for tokens, labels in classes[name])
        return ((number, [cells[at] for at in positions]) for number, cells in enumerate(listed, 1))

    return Table(path, ["text", "labels", "example_of"], rows, "sentence", fewasp=True)
