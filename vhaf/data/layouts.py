"""Reads the sentences and labels of a table, whichever way its labels are laid out."""

import re
from array import array
from collections import Counter
from dataclasses import replace

import numpy as np

from vhaf.data import label_cells
from vhaf.data.cells import plain_word, tidy_text
from vhaf.data.class_columns import ignoring, marked_columns, polarity_columns, read_marks, read_polarities
from vhaf.data.class_names import with_names
from vhaf.data.columns import LABELS, TEXT, Role, holds_labels, holds_text, plain_name
from vhaf.data.formats.table import Table
from vhaf.data.label_cells import NO_SEPARATOR, SOME_COMMAS, AmbiguousCell
from vhaf.data.label_objects import Labels, listed_labels
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import POLARITIES, stated_absences
from vhaf.data.polarity_search import interpreted, judge_by_column, judge_by_names
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences, label_rows
from vhaf.data.suggestions import reasons_for
from vhaf.data.tools import label_studio, read_export
from vhaf.data.tools.flat import answer_column, bookkeeping, weighed

UNKNOWN_COLUMN = "unknown_labels"
_ROW_NAMES = ("", "id", "index", "unnamed:0", "indexlevel0")  # row numbers start with 0 and 1, too
_LISTS_ONLY = "\0"  # a separator that no cell has: several labels come as a printed list
_SENTENCE_WORDS = 3  # on average; names of people and products are shorter
_IGNORED = Role("ignored", re.compile(""))


def roles(options: ReadOptions) -> list[Role]:
    return [TEXT.stating(options.text_column), LABELS.stating(options.labels_column)]


def text_position(table: Table, options: ReadOptions) -> int:
    """The column of the text. Its name proposes it, and its cells must agree."""
    role = roles(options)[0]
    if table.is_positional and not role.stated:
        return (words := table.words()).index(max(words))
    named = role.candidates(table.columns) or [table.position(role)]
    fitting = [at for at, own in zip(named, table.values(named), strict=True) if holds_text(own)]
    if len(fitting) == 1 and role.is_certain(table.columns[fitting[0]]):
        return fitting[0]
    words = table.words()
    if not any(words[at] for at in fitting):
        others = table.wordiest()
        sentences = [at for at in others if words[at] >= _SENTENCE_WORDS * table.values([at])[0].total()]
        if fitting and not sentences:  # there is no text anywhere
            return fitting[0]
        if len(sentences) == 1 and not (role.stated or fitting):
            return sentences[0]
        holds = "is empty" if fitting else "holds numbers, dates or flags"
        raise table.error(
            table.header_row,
            f"{quoted(table.columns[(fitting or named)[0]])} {holds}, so it cannot be the text",
            *(Answer({"text_column": table.reference(at)}) for at in others[:4]),
        )
    labels, most = roles(options)[1].candidates(table.columns), max(words[at] for at in fitting)
    longer = [
        at for at, name in enumerate(table.columns) if name and at not in labels and words[at] > 2 * most
    ]
    if len(possible := [*longer, *(at for at in fitting if words[at])]) > 1:
        raise table.which(role, possible)
    return possible[0]


def without_ignored(table: Table, options: ReadOptions) -> Table:
    """Those columns lose their names."""
    try:
        ignored = table.positions(_IGNORED.stating(options.ignore_columns)) if options.ignore_columns else []
    except Question as missing:
        raise Question(f"{missing.cause}, to leave out", Answer({"ignore_columns": ""})) from None
    return replace(table, columns=["" if at in ignored else name for at, name in enumerate(table.columns)])


def read_sentences(table: Table, options: ReadOptions, notes: Notes) -> Sentences:
    if table.fewasp:
        return _read_fewasp(table)
    kept = without_ignored(table, options)
    text = text_position(table if table.is_positional else kept, options)
    if found := read_export(kept, text, options, notes):
        judge_by_names(kept, found, options)
        found.take_polarities()
        return found
    named = [
        at for at in _named_label_columns(table, kept, text, options) if kept.columns[at] == table.columns[at]
    ]
    found = with_names(kept, _read_flat(kept, text, named, options), options)
    judge_by_names(kept, found, options)
    answer = answer_column(kept, found, options)
    judge_by_column(kept, found, options)
    found.take_polarities()
    found.suggested = reasons_for(kept)
    return weighed(kept, found, answer, options, notes)


def _read_flat(table: Table, text: int, named: list[int], options: ReadOptions) -> Sentences:
    apart = {text, *bookkeeping(table, options)}
    others = [
        at for at, name in enumerate(table.columns) if at not in apart and plain_name(name) not in _ROW_NAMES
    ]
    is_one_class = len(named) == 1 and options.absent and not LABELS.matches([table.columns[named[0]]])
    if len(named) > 1 or (is_one_class and not options.answer_column):
        if polar := polarity_columns(table, named, options, stated=True):
            return read_polarities(table, text, polar, options)
        if marked_columns(table, named) and not table.is_positional:
            return read_marks(table, text, named, options, stated=True)
        if not (options.label_separator or _are_numbered(table, named)):
            _check_cells_are_labels(table, named, options)
    # A column such as `category` may well describe the product, with the classes in columns beside it.
    elif not (named and (options.labels_column or plain_name(table.columns[named[0]]).startswith("label"))):
        others = [at for at in others if at not in named]
        marked = marked_columns(table, others)
        polar = polarity_columns(table, others, options, stated=False)
        polar = polar if len(set(marked) - set(polar)) < 2 else []
        if named and len(beside := polar or marked) > 2:
            raise table.error(
                table.header_row,
                f"the labels could be in {quoted(table.columns[named[0]])} or in the "
                f"{'' if polar else '0/1 '}columns {some(quoted(table.columns[at]) for at in beside)}",
                Answer({"labels_column": table.reference(named[0])}),
                ignoring(table, named, options),
            )
        if not named and polar:
            return read_polarities(table, text, polar, options)
        named = named or (_rarely_named(table, others) if len(marked) < 2 else [])
    if not named:
        return read_marks(table, text, others, options, stated=False)
    separator = options.label_separator or (_LISTS_ONLY if label_studio.is_flat(table) else None)
    return label_cell_rows(table, text, named, separator, options)


def label_cell_rows(
    table: Table, text: int, columns: list[int], separator: str | None, options: ReadOptions
) -> Sentences:
    found = _read_label_cells(table, text, columns, separator)
    if not options.answer_column and (absences := stated_absences(options.absent)):
        before, found.labels = (
            found.labels,
            [tuple(name for name in own if plain_word(name) not in absences) for own in found.labels],
        )
        found.declined = {number for number, own in zip(found.numbers, before, strict=True) if own}
    for at in LABELS.stating(UNKNOWN_COLUMN).matches(table.columns)[:1]:
        found.unknown = _read_label_cells(table, text, [at], options.label_separator, lenient=True).labels
    return found


def _check_cells_are_labels(table: Table, columns: list[int], options: ReadOptions) -> None:
    """Coders also give each class a column, and enter a polarity or paste the words that show it."""
    names, uses = [table.columns[at] for at in columns], sum(table.values(columns), Counter[str]())
    if LABELS.matches(names) or any(map(str.isdecimal, names)):
        return
    rows = ([word for cell in cells if (word := plain_word(cell))] for cells in table.head(columns))
    if len(uses) <= len(POLARITIES) and any(
        len(set(row)) < len(row) for row in rows
    ):  # no row repeats a label
        words = dict.fromkeys(map(plain_word, uses), table.header_row)
        interpreted(table, words, options, Answer({"label_separator": "none"}, "each cell is a label"))
    if 2 * len(uses) > uses.total():
        raise table.error(
            table.header_row,
            f"the classes could be the columns {some(map(quoted, names))}, or what their cells hold",
            Answer({"absent": "none"}, "a filled cell means that its column applies"),
            Answer({"label_separator": "none"}, "each cell is a label"),
        )


def _named_label_columns(whole: Table, table: Table, text: int, options: ReadOptions) -> list[int]:
    role = roles(options)[1]
    found = [at for at in role.matches(table.columns) if at != text]
    if role.stated is not None and not found:
        if (found := whole.positions(role)) == [text] or (text in found and "-" not in role.stated):
            raise table.error(0, "the labels are said to be in the column of the text; name another")
        return [at for at in found if at != text]
    if whole.is_positional and not found:
        return _tail(table, text)
    if role.stated is None:
        texts, *values = table.values([text, *found])
        uses = dict(zip(found, values, strict=True))
        found = [at for at in found if holds_labels(table.columns[at], uses[at], texts.total())]
    if _are_numbered(table, found) or not found:
        return found
    if len(certain := [at for at in found if role.is_certain(table.columns[at])]) != 1:
        raise table.which(role, certain or found)
    return certain


def _are_numbered(table: Table, columns: list[int]) -> bool:
    """Or all of one name, as Jira writes them."""
    names = [plain_name(table.columns[at]) for at in columns]
    return len({re.sub(r"\d+$", "", name) for name in names}) == 1


def _rarely_named(table: Table, others: list[int]) -> list[int]:
    if label_studio.is_flat(table) and len(own := label_studio.flat_controls(table, others)) == 1:
        return own
    found = [at for at in LABELS.rare_matches(table.columns) if at in others]
    return found if _are_numbered(table, found) else []


def _tail(table: Table, text: int) -> list[int]:
    """The only other column or, where the rows differ in length, all that follow the text."""
    others = [at for at, name in enumerate(table.columns) if name and at != text]
    filled = {tuple(cell not in (None, "") for cell in cells) for cells in table.head(others)} - {
        (False,) * len(others)
    }
    is_ragged = all(list(row) == sorted(row, reverse=True) for row in filled) and 1 in map(sum, filled)
    if len(others) == 1 or (is_ragged and text < others[0]):
        return others
    likely, following = table.label_like(text), [at for at in others if at > text]
    raise table.error(
        0,
        f"the text is in column {text + 1} of {len(table.columns)}, and "
        + (
            "the labels could be in another"
            if likely
            else "no other looks like labels; name one with --labels-column"
        ),
        *(Answer({"labels_column": str(at + 1)}) for at in likely[:4]),
        *[Answer({"labels_column": f"{text + 2}-"}, "they are in all that follow it")]
        * (len(set(following) & set(likely)) > 1),
    )


def _read_label_cells(
    table: Table, text: int, columns: list[int], separator: str | None, *, lenient: bool = False
) -> Sentences:
    found = Sentences(table.columns[text], [table.columns[at] for at in columns])
    # How to split a cell depends on the whole column, so distinct rows are collected first and split once.
    distinct: list[tuple[str | Labels, ...]] = []
    kind_of: dict[object, int] = {}
    kinds, first_numbers = array("q"), array("q")
    for cells in label_rows(table, text, columns, found):
        try:
            row = tuple([cell if isinstance(cell, str) else listed_labels(cell) for cell in cells])
        except ValueError as error:
            raise table.error(found.numbers[-1], error) from None
        polarities = [getattr(name, "polarity", "") for cell in row if type(cell) is tuple for name in cell]
        kinds.append(kind := kind_of.setdefault((row, *polarities), len(distinct)))
        if kind == len(distinct):
            distinct.append(row)
            first_numbers.append(found.numbers[-1])
        if not any(
            cell.strip() if isinstance(cell, str) else cell is not None and cell == cell for cell in cells
        ):
            found.blank.add(found.numbers[-1])
    written, uses = dict[str, int](), Counter[str]()
    for row, number, count in zip(distinct, first_numbers, np.bincount(kinds).tolist(), strict=True):
        written.update({cell: number for cell in row if isinstance(cell, str) and cell not in written})
        uses.update({cell: count for cell in row if isinstance(cell, str)})
    if lenient and not separator:  # too few different cells to tell by
        separator = next((mark for mark in ";|," if any(mark in cell for cell in written)), NO_SEPARATOR)
    meanings, found.layout = _split_cells(table, written, uses, separator)
    labels = [
        sum((meanings[cell] if isinstance(cell, str) else cell for cell in row), ()) for row in distinct
    ]
    found.labels = [labels[kind] for kind in kinds]
    return found


def _split_cells(
    table: Table, cells: dict[str, int], uses: Counter[str], separator: str | None
) -> tuple[dict[str, Labels], str]:
    """The labels in each text cell, which is given with its first row, and the layout in words."""
    meanings: dict[str, Labels] = {}
    try:
        for cell in cells if separator != NO_SEPARATOR else ():
            if (labels := label_cells.printed_labels(cell)) is not None:
                meanings[cell] = labels
        plain, beginnings = {cell: uses[cell] for cell in cells if cell not in meanings}, set[str]()
        separator = separator or label_cells.find_separator(plain)
        if separator == SOME_COMMAS:
            separator, beginnings = ",", label_cells.beginnings_of_names(plain)
        for cell in plain:
            meanings[cell] = label_cells.split_labels(cell, separator, beginnings)
    except AmbiguousCell as doubt:
        raise table.error(cells[doubt.cell], doubt, *doubt.answers) from None
    except ValueError as error:
        raise table.error(cells[cell], error) from None
    if not any(map(str.strip, plain)):
        return meanings, "lists"
    return meanings, "one label a cell" if separator in (
        NO_SEPARATOR,
        _LISTS_ONLY,
    ) else f"separated by {separator!r}"


def _read_fewasp(table: Table) -> Sentences:
    """The text stays untouched, so that the episodes are drawn from the very sentences of the papers."""
    found = Sentences("tokens", ["labels"], "FewAsp")
    found.example_of = []
    for number, (text, labels, name) in table.rows(range(3)):
        try:
            tidy_text(text)  # for its limit
            found.example_of.append(listed_labels(name))
            found.labels.append(listed_labels([name, *labels]))
        except ValueError as error:
            raise table.error(number, error) from None
        found.numbers.append(number)
        found.texts.append(text.strip())
    return found
