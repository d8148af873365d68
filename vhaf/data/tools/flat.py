"""Columns beside the labels that say who gave them, and whether they hold."""

import re
from dataclasses import replace

from vhaf.data.cells import plain_word
from vhaf.data.columns import Role
from vhaf.data.formats.table import Table
from vhaf.data.notes import Notes, quoted
from vhaf.data.options import ReadOptions
from vhaf.data.sentences import Sentences
from vhaf.data.tools import label_studio
from vhaf.data.tools.votes import Task, Vote, tally

_PERSON = Role("person", re.compile("(annotator|rater|coder|labell?er|worker)(id)?|completedby"), "")
_ANSWER = Role("answer", re.compile("answer|verdict|score|value|present|applies"), "correct --answer-column")
_VERDICTS = {"accept": True, "reject": False, "ignore": None, "": None}
_MARKS = {**dict.fromkeys(["1", "yes", "true"], True), **dict.fromkeys(["0", "no", "false"], False)}


def bookkeeping(table: Table, options: ReadOptions) -> list[int]:
    """Columns that may look like a class's, and are none."""
    stated = [table.position(_ANSWER.stating(options.answer_column))] if options.answer_column else []
    return [
        *stated,
        *_PERSON.matches(table.columns),
        *(at for at, name in enumerate(table.columns) if name == "was_cancelled"),
    ]


def weighed(table: Table, found: Sentences, options: ReadOptions, notes: Notes) -> Sentences:
    """`found` itself, unless the table has such columns."""
    answer = _answer_column(table, found, options)
    person = next((table.columns[at] for at in _PERSON.matches(table.columns)), "")
    is_of_argilla = {"annotation", "prediction", "status"} <= set(table.columns)
    if not (answer or person or is_of_argilla or "was_cancelled" in table.columns):
        return found
    beside = dict(table.named(*filter(None, (answer, person)), "was_cancelled", "annotation_id", "status"))
    classes, tasks = {name for labels in set(found.labels) for name in labels}, []
    for at, (number, text, labels) in enumerate(zip(found.numbers, found.texts, found.labels, strict=True)):
        row = beside[number]
        holds: bool | None = True
        about = tuple(classes - set(found.unknown[at])) if found.unknown and found.unknown[at] else None
        if answer:
            word, meanings = plain_word(row[answer]), _VERDICTS | _MARKS
            if word not in meanings:
                raise table.error(
                    number, f"{quoted(row[answer])} in {quoted(answer)} is neither a yes nor a no"
                )
            holds, about = meanings[word], labels or None
        is_void = (
            holds is None
            or (holds is False and not labels)
            or _MARKS.get(plain_word(row.get("was_cancelled")))
            or (label_studio.is_flat(table) and not plain_word(row["annotation_id"]))
            or (is_of_argilla and plain_word(row["status"]) != "validated")
        )
        vote = Vote(plain_word(row.get(person)), labels if holds else (), about)
        tasks.append(Task(number, text, [] if is_void else [vote]))
    return tally(table, tasks, replace(found, numbers=found.numbers[:0], texts=[], labels=[]), notes)


def _answer_column(table: Table, found: Sentences, options: ReadOptions) -> str:
    if options.answer_column:
        return table.columns[table.position(_ANSWER.stating(options.answer_column))]
    used = {found.text_column, *found.label_columns}
    for at in (at for at in _ANSWER.matches(table.columns) if table.columns[at] not in used):
        name, words = table.columns[at], {plain_word(cell) for (cell,) in table.head([at])} - {""}
        if words and words <= _VERDICTS.keys():
            return name
        if (
            words <= _MARKS.keys()
            and {_MARKS[word] for word in words} == {True, False}
            and _is_by_pair(found)
        ):
            raise table.error(
                table.header_row,
                f"{quoted(name)} may say whether a row's label holds; "
                f"pass --answer-column {name} if it does, else --ignore-columns {name}",
            )
    return ""


def _is_by_pair(found: Sentences) -> bool:
    """Whether rows have one label each, and a sentence comes with several."""
    return all(len(labels) <= 1 for labels in set(found.labels)) and len(set(found.texts)) < len(
        set(zip(found.texts, found.labels, strict=True))
    )
