"""Label Studio: tasks with `annotations`, or an annotation with its `task`. `predictions` are no labels."""

from collections.abc import Iterator
from typing import Any

from vhaf.data.formats.table import Table
from vhaf.data.label_objects import listed_labels, parsed
from vhaf.data.options import ReadOptions
from vhaf.data.tools.votes import Item, Vote, chosen_questions

_LISTS = ("annotations", "completions")
_KINDS = ("choices", "taxonomy", "labels", "hypertextlabels", "paragraphlabels")
_ABOUT_THE_TASK = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")
TIMES = ("updated_at", "created_at")


def is_flat(table: Table) -> bool:
    """Its CSV, TSV and JSON_MIN exports."""
    return {"annotation_id", "annotator"} <= set(table.columns)


def time_of(annotation: dict[str, Any]) -> str:
    return str(next(filter(None, map(annotation.get, TIMES)), ""))


def flat_controls(table: Table, columns: list[int]) -> list[int]:
    return [at for at in columns if table.columns[at] not in _ABOUT_THE_TASK]


def read(table: Table, text: str, options: ReadOptions) -> tuple[list[str], list[Item]] | None:
    listed = next((name for name in _LISTS if name in table.columns), None)
    stated = None if (options.labels_column or "").startswith(_LISTS) else options.labels_column
    if not (listed or {"task", "result"} <= set(table.columns)) or stated in table.columns:
        return None
    rows = [
        (number, row[text], _objects(row[listed]) if listed else [row])
        for number, row in table.named(
            text, listed or "result", "completed_by", "was_cancelled", "ground_truth", *TIMES
        )
    ]
    if (
        not any("result" in each for _, _, annotations in rows for each in annotations)
        and "data" not in table.columns
    ):
        return None
    rows = [(number, cell, _that_count(annotations)) for number, cell, annotations in rows]
    controls = (name for _, _, annotations in rows for each in annotations for name, _ in _answers(each))
    wanted = chosen_questions(table, controls, stated)

    def vote(annotation: dict[str, Any], place: int) -> Vote:
        labels = listed_labels([value for name, value in _answers(annotation) if name in wanted])
        return Vote(str(annotation.get("completed_by") or f"#{place}"), labels, when=time_of(annotation))

    return wanted, [
        Item(number, cell, [vote(each, at) for at, each in enumerate(own)]) for number, cell, own in rows
    ]


def _objects(cell: Any) -> list[dict[str, Any]]:
    return (
        [each for each in found if isinstance(each, dict)] if isinstance(found := parsed(cell), list) else []
    )


def _that_count(annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    return [each for each in done if each.get("ground_truth")] or done


def _answers(annotation: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for result in _objects(annotation.get("result")):
        value = result.get("value")
        for kind in _KINDS if isinstance(value, dict) else ():
            if given := result["value"].get(kind):
                yield str(result.get("from_name")), {"taxonomy" if kind == "taxonomy" else "labels": given}
