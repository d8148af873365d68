"""Tables that `suggest` or `predict` wrote. Their layout is known, whatever that of the other files."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vhaf.data.audit_sheets import is_audit_table
from vhaf.data.cells import folded
from vhaf.data.class_names import with_names
from vhaf.data.columns import LABELS, POLARITY, TEXT, Role
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.layouts import label_cell_rows, read_sentences, roles, text_position, without_ignored
from vhaf.data.notes import Notes
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import Judged, is_polarity
from vhaf.data.polarity_search import judge_by_column, judge_by_names
from vhaf.data.predicted import added_columns, is_predicted, labels_column, polarity_columns, read_predicted
from vhaf.data.questions import Question
from vhaf.data.sentences import Sentences, label_rows
from vhaf.data.suggestions import reasons_for, suggestion_columns
from vhaf.errors import InputError

_OWN = Role("labels", re.compile("labels|modelguess|suggestedbecause"))


def read_together(
    paths: Sequence[Path], options: ReadOptions, notes: Notes, parsed: dict[Path, tuple[Table, Sentences]]
) -> None:
    """Adds to `parsed`. The options describe the user's files; beside those, vhaf's are read as written."""
    own: dict[Path, tuple[Table, int]] = {}
    refusals: dict[Path, InputError] = {}
    for path in (path for path in paths if path not in parsed):
        written = _open_as_written(path, options) if len(paths) > 1 else None
        try:
            if written and (labels := _own_labels(written, options)) is not None:
                own[path] = written, labels
                continue
            if is_audit_table(table := open_table(path, options, roles(options))):
                raise InputError(
                    f"{path} has only rows that a model doubted, so it can neither train nor test by itself; "
                    "put it beside the data that it corrects, and give that data"
                )
            if (labels := _own_labels(table, options)) is None:
                parsed[path] = table, read_sentences(table, options, notes)
            else:
                _check_stated(table, options)
                own[path] = table, labels
        except InputError as refusal:
            # Someone may have deleted all but the text and the labels from vhaf's table.
            if not written or (labels := _own_labels(written, options, is_known=False)) is None:
                raise
            own[path], refusals[path] = (written, labels), refusal
    for path in refusals:
        if not parsed or not _are_for_another(own[path][0], options):
            raise refusals[path]
    known = {name for _, file in parsed.values() for labels in set(file.labels) for name in labels}
    for path, (table, labels) in own.items():
        parsed[path] = table, _read_own(table, labels, options, known)


def _open_as_written(path: Path, options: ReadOptions) -> Table | None:
    """A table with a column `labels`, opened without the options that describe the user's other files."""
    for encoding in dict.fromkeys(["utf-8", options.encoding]) if path.suffix.lower() != ".json" else ():
        with suppress(InputError):
            table = open_table(path, ReadOptions(encoding=encoding), [_OWN])
            for _ in table.rows([0]) if encoding != options.encoding else ():
                pass  # a spreadsheet may have saved it in the encoding of the others
            return table if _OWN.matches(table.columns) else None
    return None


def holds_suggestions(path: Path, options: ReadOptions) -> bool:
    return bool((table := _open_as_written(path, options)) and suggestion_columns(table))


def _own_labels(table: Table, options: ReadOptions, *, is_known: bool = True) -> int | None:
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


def _check_stated(table: Table, options: ReadOptions) -> None:
    """Options that can be meant for no other file are obeyed or refused."""
    without_ignored(table, options)
    for role, stated in (
        (TEXT, options.text_column),
        (LABELS, options.labels_column),
        (POLARITY, options.polarity_column),
    ):
        if stated:
            table.positions(role.stating(stated))


def _are_for_another(table: Table, options: ReadOptions) -> bool:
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


def _read_own(table: Table, labels: int, options: ReadOptions, known: Collection[str] = ()) -> Sentences:
    """The other files have the classes `known`."""
    reasons, predicted = reasons_for(table), is_predicted(table) and not suggestion_columns(table)
    hidden = {*suggestion_columns(table), *added_columns(table)} - {labels}
    shown = replace(table, columns=["" if at in hidden else name for at, name in enumerate(table.columns)])
    options = _as_far_as_they_fit(shown, options)
    shown = without_ignored(shown, options)
    text = _text(shown, options)
    if predicted:
        found = _predictions(table, text, labels, options)
    else:
        separator = _separator(shown, labels, options.label_separator, known)
        found = with_names(shown, label_cell_rows(shown, text, [labels], separator, options), options)
    judge_by_names(shown, found, options, known)
    judge_by_column(shown, found, options)
    found.take_polarities()
    found.suggested = reasons
    return found


def _predictions(table: Table, text: int, labels: int, options: ReadOptions) -> Sentences:
    found = Sentences(table.columns[text], [table.columns[labels]], "predictions, as corrected")
    found.polarity_columns = [table.columns[at] for at in polarity_columns(table).values()]
    # A header's case may have been changed, so the classes are spelt as the cells have them.
    cells = table.values([labels])[0]
    spelling = {folded(name): name for cell in cells for name in re.split(r"; ?|#", cell)}
    rows = dict(read_predicted(table, options))
    for _ in label_rows(table, text, [], found):
        own = ((spelling.get(folded(name), name), word) for name, word in rows[found.numbers[-1]].items())
        found.labels.append(tuple(Judged.of(name, word) if word else name for name, word in own))
    # The model has seen every row, so a blank is its answer.
    (found.blank if options.blank_rows == "unlabelled" else found.declined).update(found.numbers)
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
