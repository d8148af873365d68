"""Prodigy's choices and spans. Its yes-or-no tasks are a flat table, as any other tool may write."""

from typing import Any

from vhaf.data.class_names import ASK
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import listed_labels, parsed
from vhaf.data.options import ReadOptions
from vhaf.data.tools.votes import Item, Vote

_OWN = ("accept", "spans", "label")


def read(table: Table, text: str, options: ReadOptions) -> tuple[list[str], list[Item]] | None:
    columns = set(table.columns)
    is_own = {"accept", "options"} <= columns or ("answer" in columns and columns & {"accept", "spans"})
    if not is_own or options.labels_column not in (None, *_OWN):
        return None
    wanted = [name for name in _OWN if name in columns and options.labels_column in (None, name)]
    tasks = []
    for number, row in table.named(text, *wanted, "options", "answer", "_annotator_id", "_session_id"):
        try:
            vote = _vote(row, options)
        except ValueError as error:
            raise table.error(number, error) from None
        tasks.append(Item(number, row[text], [vote] if vote else []))
    return wanted, tasks


def _vote(row: dict[str, Any], options: ReadOptions) -> Vote | None:
    answer, person = row.get("answer") or "accept", str(row.get("_annotator_id") or row.get("_session_id"))
    if isinstance(accepted := parsed(row.get("accept")), list):
        offered = [each for each in parsed(row.get("options")) or () if isinstance(each, dict)]
        names = {str(each.get("id")): each.get("text") or each.get("id") for each in offered}
        chosen = listed_labels([names.get(str(each), each) for each in accepted])
        if not options.class_names and any(
            isinstance(each, int) and str(each) not in names for each in accepted
        ):
            raise ValueError(f"`accept` holds ids that `options` does not name; {ASK}")
        about = listed_labels(list(names.values())) or None
    elif row.get("label"):
        chosen = about = listed_labels(row["label"])
    else:
        chosen, about = listed_labels(parsed(row.get("spans"))), None
    if answer == "reject" and chosen:
        return Vote(person, (), chosen)
    return Vote(person, chosen, about) if answer == "accept" else None
