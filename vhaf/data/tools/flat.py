"""Columns beside the labels that say who gave them, and whether they hold."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from vhaf.data.cells import plain_word
from vhaf.data.class_columns import ignoring
from vhaf.data.columns import Role
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels
from vhaf.data.notes import Notes, quoted
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import NOT_MENTIONED, POLAR, stated_absences
from vhaf.data.questions import Answer
from vhaf.data.sentences import Sentences
from vhaf.data.tools import label_studio
from vhaf.data.tools.votes import Item, Vote, tally

_PERSON = Role("person", re.compile("(annotator|rater|coder|labell?er|worker)(id)?|completedby"))
_ANSWER = Role(
    "answer", re.compile("answer|verdict|score|value|present|applies|polarity|sentiment"), "answer_column"
)
_VERDICTS = {"accept": True, "reject": False, "ignore": None, "": None}
_MARKS = {**dict.fromkeys(["1", "yes", "true"], True), **dict.fromkeys(["0", "no", "false"], False)}
_MOST_ANSWERS = 12  # different ones in a column


def bookkeeping(table: Table, options: ReadOptions) -> list[int]:
    """Columns that may look like a class's, and are none."""
    stated = [table.position(_ANSWER.stating(options.answer_column))] if options.answer_column else []
    return [
        *stated,
        *_PERSON.matches(table.columns),
        *(at for at, name in enumerate(table.columns) if name == "was_cancelled"),
    ]


def weighed(table: Table, found: Sentences, answer: str, options: ReadOptions, notes: Notes) -> Sentences:
    """`found` itself, unless the table has such columns."""
    person = next((table.columns[at] for at in _PERSON.matches(table.columns)), "")
    is_of_argilla = {"annotation", "prediction", "status"} <= set(table.columns)
    if not (answer or person or is_of_argilla or "was_cancelled" in table.columns):
        return found
    details = (answer, person, "was_cancelled", "annotation_id", "status", *label_studio.TIMES)
    beside, absences = dict(table.named(*filter(None, details))), stated_absences(options.absent)
    classes, tasks = {name for labels in set(found.labels) for name in labels}, []
    # A person's rows add up where each is one label, and else each is their whole answer.
    adds_up = _is_by_pair(found) and len(found.label_columns) == 1 and not label_studio.is_flat(table)
    earlier = defaultdict[tuple[str, str], Labels](tuple)
    for at, (number, text, labels) in enumerate(zip(found.numbers, found.texts, found.labels, strict=True)):
        row = beside[number]
        holds: bool | None = True
        who = plain_word(row.get(person))
        about = tuple(classes - set(found.unknown[at])) if found.unknown and found.unknown[at] else None
        if answer:
            word, meanings = plain_word(row[answer]), _VERDICTS | _MARKS
            if not (absences or word in meanings):
                cause = f"{quoted(row[answer])} in {quoted(answer)} is neither a yes nor a no"
                raise table.error(number, cause, *_ways_to_read(table, table.columns.index(answer)))
            holds, about = (
                word not in absences | NOT_MENTIONED if absences else meanings[word],
                labels or None,
            )
        is_void = (
            holds is None
            or (holds is False and not labels)
            or _MARKS.get(plain_word(row.get("was_cancelled")))
            or (label_studio.is_flat(table) and not plain_word(row["annotation_id"]))
            or (is_of_argilla and plain_word(row["status"]) != "validated")
        )
        if not (is_void or answer) and (adds_up or not person):
            labels = earlier[who, text] = earlier[who, text] + labels
        vote = Vote(who, labels if holds else (), about, label_studio.time_of(row))
        tasks.append(Item(number, text, [] if is_void else [vote]))
    tallied = tally(table, tasks, replace(found, numbers=found.numbers[:0], texts=[], labels=[]), notes)
    # A tool records that a row was submitted. A name in a sheet may only say whose turn it is.
    return (
        tallied
        if answer or is_of_argilla or label_studio.is_flat(table)
        else replace(tallied, declined=found.declined)
    )


def answer_column(table: Table, found: Sentences, options: ReadOptions) -> str:
    if options.answer_column:
        return table.columns[table.position(_ANSWER.stating(options.answer_column))]
    used = {
        found.text_column,
        *found.label_columns,
        *(table.columns[at] for at in bookkeeping(table, options)),
    }
    others = [at for at, name in enumerate(table.columns) if name and name not in used]
    named = {at: _words(table, at) for at in _ANSWER.matches(table.columns) if at in others}
    for at, words in named.items():
        if words.keys() - {""} and words.keys() <= _VERDICTS.keys():
            return table.columns[at]
    if not (others and _is_by_pair(found)):
        return ""
    doubtful = [
        at
        for at, words in named.items()
        if {_MARKS.get(word) for word in words if word} == {True, False}
        or words.keys() & NOT_MENTIONED - {""}
    ]
    pairs, classes = set(zip(found.texts, found.labels, strict=True)), set(found.labels)
    if len(pairs) >= 0.9 * len(set(found.texts)) * len(classes):  # so the rows alone say nothing
        doubtful += [at for at in others if at not in doubtful and _ways_to_read(table, at)]
    if doubtful:
        raise table.error(
            table.header_row,
            f"{quoted(table.columns[doubtful[0]])} may say whether a row's label holds",
            *(answer for at in doubtful for answer in _ways_to_read(table, at)),
            ignoring(table, doubtful, options),
        )
    return ""


def _words(table: Table, column: int) -> Counter[str]:
    return Counter(plain_word(cell) for (cell,) in table.head([column]))


def _ways_to_read(table: Table, column: int) -> list[Answer]:
    """Of a column as the answers; none if it has too many values, or no value that could be a no."""
    words, stated = _words(table, column), {"answer_column": table.reference(column)}
    if not 1 < len(words) <= min(_MOST_ANSWERS, words.total() - 1):
        return []
    if words.keys() - {""} <= _MARKS.keys() and len(words.keys() - {""}) > 1:
        return [Answer(stated, "it says so")]
    if words.keys() & NOT_MENTIONED:
        return [Answer(stated | {"absent": "none"}, "it says so")]
    likeliest = [word for word, _ in words.most_common() if word not in POLAR and word.isprintable()][:1]
    return [
        Answer(stated | {"absent": word}, "that value means no")
        for word in dict.fromkeys([*likeliest, *words.keys() & {"0"}])
    ]


def _is_by_pair(found: Sentences) -> bool:
    """Whether rows have one label each, and a sentence comes with several."""
    return all(len(labels) <= 1 for labels in set(found.labels)) and len(set(found.texts)) < len(
        set(zip(found.texts, found.labels, strict=True))
    )
