"""Argilla's records, nested or flattened. Suggestions, drafts and discarded responses are no labels."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels, is_denied, listed_labels, parsed
from vhaf.data.options import ReadOptions
from vhaf.data.tools.votes import Item, Vote, chosen_questions

_FLAT, _NESTED = ".responses", "responses"

_Response = tuple[str, dict[str, Any]]  # the question, and a value with its user and status


def read(table: Table, text: str, options: ReadOptions) -> tuple[list[str], list[Item]] | None:
    columns, stated = table.columns, options.labels_column
    own = [
        name
        for name in columns
        if name != text
        and (name.endswith(_FLAT) or name.partition(".")[0] == _NESTED or f"{name}-suggestion" in columns)
        and not name.endswith((".users", ".status", ".value"))
    ]
    if stated:
        stated = ",".join(_question(name.strip()) for name in stated.split(","))
        is_other = options.labels_column in columns and not str(options.labels_column).startswith(
            (*own, _NESTED)
        )
        if is_other:
            return None
    beside = (f"{name}.{detail}" for name in own for detail in ("status", "users"))
    rows = [
        (number, row[text], [found for name in own for found in _responses(name, row)])
        for number, row in (table.named(text, *own, *beside) if own else ())
    ]
    asked = [
        name for _, _, responses in rows for name, response in responses if _is_choice(response["value"])
    ]
    if not (asked or (own and (own != [_NESTED] or "fields" in columns))):
        return None
    wanted, tasks = chosen_questions(table, asked, stated if asked else None), []
    for number, cell, responses in rows:
        said = defaultdict[str, Labels](tuple)  # a person's answers to all questions are one vote
        for question in wanted:
            answers = {
                str(response.get("user_id") or f"#{place}"): listed_labels(response["value"])
                for place, response in enumerate(each for name, each in responses if name == question)
                if not is_denied({"status": response.get("status")})
            }
            for person, labels in answers.items():
                said[person] += labels
        tasks.append(Item(number, cell, [Vote(*each) for each in said.items()]))
    return wanted, tasks


def _question(column: str) -> str:
    return column.removesuffix(".value").removesuffix(_FLAT).removeprefix(f"{_NESTED}.")


def _is_choice(value: Any) -> bool:
    """Not a rating."""
    return isinstance(value, str | list)


def _listed(cell: Any) -> list[Any]:
    if isinstance(found := parsed(cell), dict):  # a list of objects, as Hugging Face keeps it
        return [
            dict(zip(found, each, strict=True)) for each in zip(*map(_listed, found.values()), strict=False)
        ]
    return found if isinstance(found, list) else []


def _responses(column: str, row: dict[str, Any]) -> Iterator[_Response]:
    if column.endswith(_FLAT):
        parts = (_listed(row.get(f"{column}{detail}")) for detail in ("", ".status", ".users"))
        found = [
            (_question(column), dict(zip(("value", "status", "user_id"), each, strict=True)))
            for each in zip_longest(*parts)
        ]
    elif column != _NESTED:
        found = [(_question(column), each) for each in _listed(row[column])]
    elif isinstance(by_question := parsed(row[column]), dict):
        found = [(name, each) for name, own in by_question.items() for each in _listed(own)]
    else:  # version 1 has a response for each user
        users = [
            each
            for each in _listed(by_question)
            if isinstance(each, dict) and isinstance(each.get("values"), dict)
        ]
        found = [
            (name, each | answer)
            for each in users
            for name, answer in each["values"].items()
            if isinstance(answer, dict)
        ]
    return ((name, each) for name, each in found if isinstance(each, dict) and each.get("value") is not None)
