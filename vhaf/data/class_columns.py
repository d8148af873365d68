"""A column for each class, which holds a yes or a no, or a polarity."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from vhaf.data.cells import plain_word
from vhaf.data.columns import LABELS, OF_THE_WHOLE, POLARITY, plain_name
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels, label_name
from vhaf.data.notes import quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import (
    NEUTRAL,
    NOT_MENTIONED,
    POLAR,
    Judged,
    is_polarity,
    likely_polarity,
    polarity_of,
    stated_absences,
    stated_polarities,
)
from vhaf.data.polarity_search import interpreted
from vhaf.data.questions import Answer
from vhaf.data.sentences import Sentences, label_rows

MARKS_LAYOUT, POLARITY_LAYOUT = "a 0/1 column per class", "a column of polarities per class"
_BLANK, _NO, _YES, _OTHER, _UNKNOWN = range(5)
_MARKS: dict[object, int] = {
    **dict.fromkeys([None, "", "-"], _BLANK),
    **dict.fromkeys([0, "0", "false", "no", "n"], _NO),
    **dict.fromkeys([1, "1", "true", "yes", "y", "x", "✓", "✔"], _YES),
    "?": _UNKNOWN,
}
_NEGATIVE_NUMBERS, _OTHER_NUMBERS, _CODES = {"-2", "-1"}, {"0", "1"}, {"-3", "2", "3"}


def _marks(cells: Sequence[Any]) -> bytes:
    try:
        return bytes(map(_MARKS.__getitem__, cells))
    except (KeyError, TypeError):
        return bytes([_mark("" if cell is None else str(cell)) for cell in cells])


@lru_cache(maxsize=256)
def _mark(cell: str) -> int:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return _MARKS.get(cell.strip().lower(), _OTHER)
    return _BLANK if math.isnan(number) else _MARKS.get(number, _OTHER)


def marked_columns(table: Table, columns: list[int]) -> list[int]:
    """Those of `columns` whose first rows mostly say yes or no, or nothing."""
    marks = np.frombuffer(b"".join(_marks(cells) for cells in table.head(columns)), np.uint8).reshape(
        -1, len(columns) or 1
    )
    return [at for at, column in zip(columns, marks.T, strict=False) if _is_class(column)]


def _is_class(marks: np.ndarray) -> bool:
    """Some other values are slips in a class's column; a majority makes it a rating or a comment."""
    counts = np.bincount(marks, minlength=5)
    return bool(counts[_NO] + counts[_YES] > counts[_OTHER])


def read_marks(table: Table, text: int, columns: list[int], options: ReadOptions, stated: bool) -> Sentences:
    found = Sentences(table.columns[text], [], MARKS_LAYOUT)
    packed = b"".join(map(_marks, label_rows(table, text, columns, found)))
    marks = np.frombuffer(packed, np.uint8).reshape(len(found.texts), len(columns))
    if not any(found.texts):
        return Sentences(found.text_column, [])
    has_text = np.array(list(map(bool, found.texts)), bool)  # a row of totals has none
    kept = [index for index in range(len(columns)) if stated or _is_class(marks[has_text, index])]
    if len(kept) < 2:
        raise table.which(LABELS, text=text)
    marks = marks[:, kept]
    found.label_columns = names = _class_names(table, [columns[index] for index in kept])
    for row, column in np.argwhere(is_other := (marks == _OTHER) & has_text[:, None])[:1]:
        raise table.error(
            found.numbers[row],
            f"the 0/1 column {quoted(names[column])} holds something else; correct the cell if it is a slip",
            Answer({"absent": "0"}, "every other number means that the class is present"),
            ignoring(table, [columns[kept[at]] for at in np.flatnonzero(is_other.any(0))], options),
        )
    found.labels = _names_where(marks == _YES, names)
    found.blank = {found.numbers[row] for row in np.flatnonzero((marks == _BLANK).all(1))}
    found.unknown = _names_where(marks == _UNKNOWN, names) if (marks == _UNKNOWN).any() else None
    return found


def ignoring(table: Table, columns: Sequence[int], options: ReadOptions) -> Answer:
    names = filter(None, [options.ignore_columns, *map(table.reference, columns)])
    return Answer({"ignore_columns": ",".join(names)}, "that says nothing of the classes")


def _names_where(chosen_RN: np.ndarray, names: list[str]) -> list[Labels]:
    bits = np.ascontiguousarray(np.packbits(chosen_RN, axis=1))
    _, firsts, kinds = np.unique(
        bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    labels = [tuple(names[at] for at in np.flatnonzero(chosen_RN[row])) for row in firsts]
    return [labels[kind] for kind in kinds.tolist()]


def _class_names(table: Table, columns: list[int]) -> list[str]:
    try:
        return [label_name(table.columns[at]) for at in columns]
    except ValueError as error:
        raise table.error(table.header_row, error) from None


def _word_reader(options: ReadOptions) -> Callable[[object], str]:
    """Gives a cell's plain word, or the polarity that the user says it means."""
    stated = stated_polarities(options.polarity_values)
    return lambda cell: stated.get(word := plain_word(cell), word)


def polarity_columns(table: Table, columns: list[int], options: ReadOptions, *, stated: bool) -> list[int]:
    """Those of `columns` that hold polarities, if there are several."""
    absent, word_of = options.absent, _word_reader(options)
    if stated and absent:
        return columns
    apart = POLARITY.matches(table.columns)
    columns = [
        at for at in columns if not (at in apart or OF_THE_WHOLE.fullmatch(plain_name(table.columns[at])))
    ]
    seen = dict(
        zip(
            columns,
            (Counter(map(word_of, own)) for own in zip(*table.head(columns), strict=True)),
            strict=False,
        )
    )
    nothing = NOT_MENTIONED | stated_absences(absent)
    numbers = _NEGATIVE_NUMBERS | _CODES if absent else _NEGATIVE_NUMBERS
    words = {word for uses in seen.values() if len(uses) < 20 for word in uses if likely_polarity(word)}
    for telling, others in (words, set[str]()), (numbers, _OTHER_NUMBERS):
        fitting = telling | others | nothing - {""}
        # A few other values are slips, which are then named.
        found = [
            at
            for at, uses in seen.items()
            if 4 * sum(uses[word] for word in fitting) > 3 * (uses.total() - uses[""])
            and (uses.keys() & nothing or not uses.keys() & _CODES)  # or it is a rating
        ]
        if len(found) > 1 and any(seen[at].keys() & telling for at in found):
            return columns if stated else found
    return []


def read_polarities(table: Table, text: int, columns: list[int], options: ReadOptions) -> Sentences:
    """A row has the classes that it judges, in whichever way."""
    found = Sentences(table.columns[text], names := _class_names(table, columns), POLARITY_LAYOUT)
    absent, word_of = options.absent, _word_reader(options)
    rows = [tuple(map(word_of, cells)) for cells in label_rows(table, text, columns, found)]
    words = {word for row, own in zip(rows, found.texts, strict=True) if own for word in row}
    nothing = NOT_MENTIONED | stated_absences(absent)
    known = POLAR | NEUTRAL | _NEGATIVE_NUMBERS | _OTHER_NUMBERS | nothing
    likely = {word for word in words - known if likely_polarity(word)}
    if likely and not options.no_polarity:
        numbered = zip(found.numbers[::-1], rows[::-1], strict=True)
        interpreted(
            table, {word: number for number, row in numbered for word in row if word in likely}, options
        )
    words -= likely
    if (slips := words - known) and len(slips) < len(words & (POLAR | NEUTRAL)):
        number, slip = next(
            (number, word)
            for number, row in zip(found.numbers, rows, strict=True)
            for word in row
            if word in slips
        )
        raise table.error(
            number,
            f"{quoted(slip)} is no polarity; correct it if it is a slip",
            Answer({"absent": ",".join(sorted(stated_absences(absent) | slips))}, "the class is then absent"),
        )
    # Beside a way to say "not mentioned", neutral is a judgement. Alone, it may be that way.
    doubtful = words - POLAR - NOT_MENTIONED - (NEUTRAL if words & NOT_MENTIONED else set())
    if doubtful and not absent:
        likeliest = next((word for word in ("-2", "0") if word in doubtful), min(doubtful))
        raise table.error(
            table.header_row,
            f"the columns {some(map(quoted, names), 3)} hold polarities, and {quoted(likeliest)} may mean "
            "that a class is absent",
            Answer({"absent": likeliest}, "it does"),
            Answer({"absent": "none"}, "only a blank does"),
        )
    if unused := nothing - NOT_MENTIONED - words:
        raise table.error(
            0,
            f"no cell is the absent value {quoted(min(unused))}; they are {some(map(quoted, sorted(words)))}",
            *(Answer({"absent": word or "none"}) for word in sorted(words - POLAR)[:4]),
        )
    # Numbers are polarities only on the usual scale, from -1 to 1.
    has_scale = "-1" in words - nothing and not (words - nothing) & {"-2", *_CODES}

    def label(name: str, word: str) -> str:
        return Judged.of(name, polarity_of(word)) if has_scale or is_polarity(word) else name

    found.blank = {number for number, row in zip(found.numbers, rows, strict=True) if not any(row)}
    labels = {
        row: tuple(label(name, word) for name, word in zip(names, row, strict=True) if word not in nothing)
        for row in set(rows)
    }
    found.labels = [labels[row] for row in rows]
    return found
