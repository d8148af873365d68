"""The sheet that `vhaf audit` writes, and the corrections that a person has typed into it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from vhaf.data.cells import folded, tidy_text
from vhaf.data.columns import Role, plain_name
from vhaf.data.corrections import differ
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.keys import sentence_keys
from vhaf.data.label_cells import printed_labels
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.polarity import Judged, polarity_of, stated_polarities, ways_to_split
from vhaf.data.questions import Question
from vhaf.data.rows import Rows
from vhaf.data.slips import NONE
from vhaf.errors import InputError

TEXT, PRESENT, PROPOSED, CORRECTED = "text", "present_labels", "proposed_labels", "corrected_labels"
_MARKS = Role("labels", re.compile("|".join(map(plain_name, (PRESENT, PROPOSED, CORRECTED)))))
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".jsonl")
MOST_BYTES = 10_000_000  # every file beside the data is opened, to see whether it is such a sheet

Judgement = dict[str, str]  # a row's classes, each with its polarity or ""


def judgement_of(rows: Rows, row: int) -> Judgement:
    polarities = rows.polarities.get(rows.texts[row], {})
    return {name: polarities.get(folded(name), "") for name in rows.labels(row)}


def as_cell(judgement: Judgement) -> str:
    labels = [f"{name}#{polarity}" if polarity else name for name, polarity in judgement.items()]
    if any(";" in each for each in labels):
        return json.dumps(labels, ensure_ascii=False)
    return "; ".join(labels) or NONE


def is_audit_table(table: Table) -> bool:
    return len({plain_name(table.columns[at]) for at in _MARKS.matches(table.columns)}) > 1


def is_audit_sheet(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES and path.is_file() and path.stat().st_size <= MOST_BYTES:
        for encoding in "utf-8", "utf-16", "latin-1":  # however it was saved, it must not be overlooked
            with suppress(InputError):
                return _has_marks(path, ReadOptions(encoding=encoding))
    return False


def _has_marks(path: Path, options: ReadOptions) -> bool:
    try:
        return is_audit_table(open_table(path, options, [_MARKS]))
    except Question as question:
        if not (tabs := [each.options for each in question.answers if "sheet" in each.options]):
            raise
        return any(is_audit_table(open_table(path, options.but(tab), [_MARKS])) for tab in tabs)


def has_corrections(path: Path) -> bool:
    return is_audit_sheet(path) and any(typed for *_, typed in _filled_rows(_open(path, DEFAULTS)))


def read_corrections(
    sheets: Sequence[Path], rows: Rows, options: ReadOptions, notes: Notes
) -> dict[str, Judgement]:
    """By sentence. A correction lapses once the data no longer has the labels that it was made for."""
    position = {text: row for row, text in enumerate(rows.texts)}
    by_key = {key: row for row, key in enumerate(rows.keys_R.tolist())}  # a spreadsheet may curl the quotes
    cells, found, places = _Cells(rows.classes, options), dict[str, Judgement](), dict[str, str]()
    for path in sheets:
        table, before = _open(path, options), len(found)
        for number, text, present, typed in _filled_rows(table):
            place = f"{path.name}, {table.unit} {number}"
            # A CSV file has an apostrophe before text that looks like a formula.
            row = position.get(
                text, position.get(text.removeprefix("'"), by_key.get(sentence_keys([text])[0]))
            )
            if row is None or not cells.agrees(present, old := judgement_of(rows, row)):
                if typed or row is not None:
                    kind = f"audited rows whose {TEXT} or {PRESENT} are not those of the data, left out"
                    notes.add(kind, 1, f"first: {place}")
            elif typed:
                try:
                    new = {name: own or old.get(name, "") for name, own in cells.read(typed).items()}
                except ValueError as error:
                    raise table.error(number, error) from None
                if found.setdefault(text := rows.texts[row], new) != new:
                    raise InputError(
                        f"{places[text]} and {place} correct {quoted(text)} differently; clear one"
                    )
                places[text] = place
        if len(found) == before:
            notes.add(f"sheets of an audit with no further {CORRECTED} for this data", 1, path.name)
    changed = sum(own != judgement_of(rows, position[text]) for text, own in found.items())
    notes.add("rows whose labels an audit has corrected", changed, some(quoted(path.name) for path in sheets))
    return found


def with_corrections(rows: Rows, corrections: Mapping[str, Judgement]) -> Rows:
    if not corrections:
        return rows
    labels_RN, is_corrected_R = rows.labels_RN.copy(), np.array([text in corrections for text in rows.texts])
    corrected = [(text, corrections[text]) for text in rows.texts if text in corrections]
    labels_RN[is_corrected_R] = Rows.of(corrected, rows.classes).labels_RN
    polarities = {
        text: judged
        for text, own in corrections.items()
        if (judged := {folded(name): polarity for name, polarity in own.items() if polarity})
    }
    return replace(rows, labels_RN=labels_RN, polarities={**rows.polarities, **polarities})


def _open(path: Path, options: ReadOptions) -> Table:
    """The options describe the data. Only their encoding may be that of a sheet which was saved again."""

    def whole(own: ReadOptions) -> Table:
        for _ in (table := open_table(path, own, [_MARKS])).rows([0]):
            pass
        return table

    with suppress(InputError):
        return whole(DEFAULTS)
    try:
        return whole(ReadOptions(encoding=options.encoding))
    except Question as question:  # its flag would hold for the data too
        cause = question.cause.partition(";")[0]
        raise InputError(f"{cause}; save it as UTF-8 or as a workbook, with the audit in one tab") from None


def _filled_rows(table: Table) -> Iterator[tuple[int, str, str, str]]:
    """A correction with no letter or digit, such as a question mark, is none."""
    if lacking := [
        name for name in (TEXT, PRESENT, CORRECTED) if not _MARKS.stating(name).matches(table.columns)
    ]:
        raise table.error(table.header_row, f"the sheet of an audit needs its column {quoted(lacking[0])}")
    columns = [table.position(_MARKS.stating(name)) for name in (TEXT, PRESENT, CORRECTED)]
    for number, (text, present, typed) in table.rows(columns):
        try:
            typed = "; ".join(typed) if isinstance(typed, list) else typed
            typed = tidy_text(typed.replace("\n", ";") if isinstance(typed, str) else typed)
            yield number, tidy_text(text), tidy_text(present), typed if typed.strip("?-–—.; ") else ""
        except ValueError as error:
            raise table.error(number, error) from None


class _Cells:
    """Reads labels as the sheet shows them. The classes are known, so no cell depends on another."""

    def __init__(self, classes: Sequence[str], options: ReadOptions) -> None:
        self._spelling = {folded(name): name for name in classes}
        self._stated, self._takes_polarity = (
            stated_polarities(options.polarity_values),
            not options.no_polarity,
        )
        self._separator = "|".join([";", *(re.escape(mark) for mark in ",|" if mark not in "".join(classes))])

    def read(self, cell: str) -> Judgement:
        is_one = folded(cell) in self._spelling
        labels = (
            [cell] if is_one else printed_labels(cell) or re.split(self._separator, cell.replace("[]", ""))
        )
        written = (f"{each}#{each.polarity}" if isinstance(each, Judged) else each.strip() for each in labels)
        parted = map(self._parted, filter(None, written))
        return {name: polarity * self._takes_polarity for name, polarity in parted if name}

    def agrees(self, cell: str, judgement: Judgement) -> bool:
        with suppress(ValueError):
            both = self.read(cell), judgement
            return not differ(*({name: {own} - {""} for name, own in each.items()} for each in both))
        return False

    def _parted(self, label: str) -> tuple[str, str]:
        for plain in dict.fromkeys([label, label.removeprefix("'")]):
            if name := self._spelling.get(folded(plain)):
                return name, ""
            for aspect, word, _ in ways_to_split(plain):
                name, polarity = (
                    self._spelling.get(folded(aspect)),
                    self._stated.get(word) or polarity_of(word),
                )
                if name and polarity:
                    return name, polarity
        if folded(label) == NONE:
            return "", ""
        raise ValueError(
            f"{quoted(label)} is no label of the data; copy {PROPOSED}, write {NONE}, or use the classes "
            f"{some(map(quoted, self._spelling.values()))}, with any polarity after a #"
        )
