"""Tables that `suggest` or `predict` wrote. Their layout is known, whatever that of the other files."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vhaf.data.class_names import with_names
from vhaf.data.columns import LABELS, POLARITY, TEXT, Role
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.layouts import label_cell_rows, text_position, without_ignored
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import Judged, is_polarity
from vhaf.data.polarity_search import judge_by_column, judge_by_names
from vhaf.data.predicted import added_columns, is_predicted, labels_column, read_predicted
from vhaf.data.questions import Question
from vhaf.data.sentences import Sentences, label_rows
from vhaf.data.suggestions import reasons_for, suggestion_columns
from vhaf.errors import InputError

_OWN = Role("labels", re.compile("labels|modelguess|suggestedbecause"))


def open_as_written(path: Path, options: ReadOptions) -> Table | None:
    """A table with a column `labels`, opened without the options that describe the user's other files."""
    for encoding in dict.fromkeys(["utf-8", options.encoding]) if path.suffix.lower() != ".json" else ():
        with suppress(InputError):
            table = open_table(path, ReadOptions(encoding=encoding), [_OWN])
            for _ in table.rows([0]) if encoding != options.encoding else ():
                pass  # a spreadsheet may have saved it in the encoding of the others
            return table if _OWN.matches(table.columns) else None
    return None


def holds_suggestions(path: Path, options: ReadOptions) -> bool:
    return bool((table := open_as_written(path, options)) and suggestion_columns(table))


def own_labels(table: Table, options: ReadOptions, *, is_known: bool = True) -> int | None:
    """The column that vhaf added for the labels, unless the user has put them elsewhere.

    Without `is_known`, the table need show no other sign that vhaf wrote it.
    """
    stated = LABELS.stating(options.labels_column).matches(table.columns) if options.labels_column else []
    plain = LABELS.stating("labels").matches(table.columns)
    if suggestion_columns(table):
        order = [*plain, *stated]
    elif is_known and not is_predicted(table):
        return None
    else:
        order = [*stated, *plain]
    chosen = next(
        (at for at, own in zip(order, table.values(order), strict=True) if own), next(iter(plain), None)
    )
    own = plain[:1] if suggestion_columns(table) else [labels_column(table)]
    return chosen if chosen in own else None


def check_stated(table: Table, options: ReadOptions) -> None:
    """Options that can be meant for no other file are obeyed or refused."""
    without_ignored(table, options)
    for role, stated in (
        (TEXT, options.text_column),
        (LABELS, options.labels_column),
        (POLARITY, options.polarity_column),
    ):
        if stated:
            table.positions(role.stating(stated))


def are_for_another(table: Table, options: ReadOptions) -> bool:
    """Whether the options name columns that this table lacks, or another way to cut a file into cells."""
    names = (
        options.text_column,
        options.labels_column,
        options.polarity_column,
        options.answer_column,
        options.ignore_columns,
    )
    lacks = any(name and not TEXT.stating(name).matches(table.columns) for name in names)
    cuts = (
        options.no_header
        or options.header_row
        or options.delimiter
        or options.sheet
        or options.encoding != "utf-8"
    )
    return bool(lacks or cuts)


def read_own(table: Table, labels: int, options: ReadOptions, known: Collection[str] = ()) -> Sentences:
    """The other files have the classes `known`."""
    reasons, predicted = reasons_for(table), is_predicted(table) and not suggestion_columns(table)
    hidden = {*suggestion_columns(table), *added_columns(table)} - {labels}
    shown = replace(table, columns=["" if at in hidden else name for at, name in enumerate(table.columns)])
    options = _as_far_as_they_fit(shown, options)
    shown = without_ignored(shown, options)
    text = _text(shown, options)
    if predicted:
        found = Sentences(table.columns[text], [table.columns[labels]], "predictions, as corrected")
        found.polarity_columns = [
            table.columns[at] for at in sorted(hidden) if "polarity" in table.columns[at]
        ]
        rows = dict(read_predicted(table, options))
        for _ in label_rows(table, text, [], found):
            own = rows[found.numbers[-1]].items()
            found.labels.append(tuple(Judged.of(name, word) if word else name for name, word in own))
        found.declined = set(found.numbers)
    else:
        separator = _separator(shown, labels, options.label_separator, known)
        found = with_names(shown, label_cell_rows(shown, text, [labels], separator, options), options)
    judge_by_names(shown, found, options, known)
    judge_by_column(shown, found, options)
    found.take_polarities()
    found.suggested = reasons
    return found


def _as_far_as_they_fit(table: Table, options: ReadOptions) -> ReadOptions:
    """A stated column counts by its name, and only if this table has it."""

    def present(role: Role, stated: str | None) -> str | None:
        listed = role.stating(stated).listed(table.columns) if stated else ()
        return ",".join(str(each.stated) for each in listed if each.matches(table.columns)) or None

    return options.but(
        {
            "text_column": present(TEXT, options.text_column),
            "polarity_column": present(POLARITY, options.polarity_column),
            "ignore_columns": present(TEXT, options.ignore_columns),
            "labels_column": None,
            "answer_column": None,
        }
    )


def _text(table: Table, options: ReadOptions) -> int:
    """No flag could name it without misreading the other files, so it needs no usual name."""
    try:
        return text_position(table, options)
    except Question as question:
        if options.text_column:
            raise
        if len(wordiest := table.wordiest()) == 1:
            return wordiest[0]
        raise Question(f"{question.cause}; rename the right column to 'text'", *question.answers) from None


def _separator(table: Table, labels: int, stated: str | None, known: Collection[str]) -> str | None:
    """vhaf asks for semicolons. Another mark separates labels if no known class has it in its name."""
    cells = table.values([labels])[0]
    if not known or any(";" in cell for cell in cells):
        return ";" if known or any(";" in cell for cell in cells) else stated
    has_polarities = any(is_polarity(cell.rpartition("#")[2]) for cell in cells)
    marks = [
        mark
        for mark in (stated, "|", "\n", ",")
        if mark and len(mark) < 4 and (mark, has_polarities) != ("#", True)
    ]
    usable = (mark for mark in marks if not any(mark in name for name in known))
    return next((mark for mark in usable if any(mark in cell for cell in cells)), ";")
