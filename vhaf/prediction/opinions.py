"""Reads, from a table that `predict` wrote, what each row says of each aspect, and where and when."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from heapq import nsmallest
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np

from vhaf.data.cells import cell_text, plain_word
from vhaf.data.columns import LABELS, TEXT, Role
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.layouts import text_position
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.periods import Period, read_periods
from vhaf.data.polarity import MIXED, POLARITIES, polarity_of
from vhaf.data.predicted import (
    POLARITY_PREFIX,
    TAKEN_PREFIX,
    added_columns,
    labels_column,
    polarity_columns,
    read_predicted,
)
from vhaf.data.words import words
from vhaf.data.writers.output import as_text
from vhaf.errors import InputError

TAGS = (*POLARITIES, MIXED, "")  # an array holds a tag's position here, or ABSENT
ABSENT = -1
_TAGS_OF = {"mentioned": TAGS, "praised": ("positive", MIXED), "criticised": ("negative", MIXED)}
KINDS = tuple(_TAGS_OF)
BLANK = "(blank)"
MOST_GROUPS, MOST_PERIODS, MOST_CELLS = 200, 400, 5_000
_EXAMPLES, _EXAMPLE_CHARACTERS, _LINE = 3, 300, range(30, 120)
_CANDIDATES, _USUAL_ROWS = 300, 2_000
_REASONS = re.compile(f"(?:{TAKEN_PREFIX})*(sentences|explanation)")
_GROUP = Role("group", re.compile(""), "by")
_NO_POLARITY = "Labels that have no polarity, and so neither praise nor criticise"
_NO_LABEL = "Polarities that are not counted, because the row's labels lack their class"


def is_kind(tags: np.ndarray, kind: str) -> np.ndarray:
    """A mixed row both praises and criticises."""
    return np.array([*(tag in _TAGS_OF[kind] for tag in TAGS), False])[tags]


def tags_of(rows: Sequence[Mapping[str, str]], aspects: Sequence[str]) -> np.ndarray:
    """[R, N], given each row's aspects with their polarities."""
    tags_RN = np.full((len(rows), len(aspects)), ABSENT, np.int8)
    column = {name: n for n, name in enumerate(aspects)}
    for row, own in enumerate(rows):
        for name in own.keys() & column.keys():
            tags_RN[row, column[name]] = TAGS.index(own[name])
    return tags_RN


@dataclass(frozen=True)
class Opinions:
    """R rows that have text, N aspects."""

    texts: Sequence[str]
    aspects: list[str]
    tags_RN: np.ndarray
    groups: Sequence[str] | None = None  # of each row
    periods: Sequence[str] | None = None
    sentences: Mapping[tuple[int, str], str] = field(default_factory=dict)  # behind a row's aspect
    columns: Mapping[str, str] = field(default_factory=dict)  # by their role
    notes: Sequence[str] = ()

    def examples(self, aspect: str, kind: str, among_R: np.ndarray | bool = True) -> list[str]:
        """Of about a line, in the words that set such rows apart. Those are more often tagged rightly."""
        tags_R = self.tags_RN[:, self.aspects.index(aspect)]
        rows = np.flatnonzero(is_kind(tags_R, kind) & (tags_R != TAGS.index(MIXED)) & among_R).tolist()
        sample = rows[:: len(rows) // _CANDIDATES + 1]
        texts = (self.sentences.get((row, aspect), self.texts[row])[:_EXAMPLE_CHARACTERS] for row in sample)
        words_of = {text: set(words(text.casefold())) for text in texts}
        counts = Counter(chain.from_iterable(words_of.values()))

        def rank(text: str) -> tuple[bool, float, str]:
            shares = [
                (counts[word] - 1) / (counts[word] + self._usual_words[word]) for word in words_of[text]
            ]
            return len(text.encode(errors="replace")) not in _LINE, -fmean(shares or [0]), text

        return nsmallest(_EXAMPLES, words_of, rank)

    @cached_property
    def _usual_words(self) -> Counter[str]:
        sample = self.texts[:: len(self.texts) // _USUAL_ROWS + 1]
        return Counter(word for text in sample for word in set(words(text[:_EXAMPLE_CHARACTERS].casefold())))


def read_opinions(
    path: Path,
    options: ReadOptions,
    by: str | None = None,
    per: Period | None = None,
    date_column: str | None = None,
    date_format: str | None = None,
) -> Opinions:
    table = open_table(path, options, [TEXT.stating(options.text_column)])
    found, numbers = _tagged_rows(table, options)
    if by:
        groups = _one_spelling(_cells(table, _GROUP.stating(by), numbers))
        _check_at_most(MOST_GROUPS, groups, "groups", "--by")
        found = replace(found, groups=groups)
    if per:
        column, periods = read_periods(table, numbers, per, date_column, date_format)
        _check_at_most(MOST_PERIODS, periods, "periods", "--per")
        periods = [period or BLANK for period in periods]
        found = replace(found, periods=periods, columns={**found.columns, "dates": column})
    if found.groups and found.periods:
        cells = list(zip(found.groups, found.periods, strict=True))
        _check_at_most(MOST_CELLS, cells, "pairs of a group and a period", "--by or --per")
    return found


def _check_at_most(limit: int, keys: Sequence[object], what: str, flag: str) -> None:
    if (count := len(set(keys))) > limit:
        raise InputError(f"{count:,} {what} is over the limit of {limit:,}; choose a coarser {flag}")


def _tagged_rows(table: Table, options: ReadOptions) -> tuple[Opinions, list[int]]:
    """With their numbers in the table."""
    columns = polarity_columns(table)
    if not columns:
        raise InputError(
            f"{table.path} has no column {POLARITY_PREFIX}…; write it with `vhaf predict --out`, from a "
            "model whose labelled rows had polarities"
        )
    text, behind = _text_columns(table, options)
    labels = labels_column(table)
    if options.labels_column:  # `read_predicted` knows that column by its name
        labels = table.position(LABELS.stating(options.labels_column))
    taken = {"text": table.columns[text]}
    if labels is not None:
        taken["labels"] = table.columns[labels]
        names = (name if at in columns.values() else "" for at, name in enumerate(table.columns))
        table = replace(table, columns=["labels" if at == labels else name for at, name in enumerate(names)])
    label_starts = re.compile(f"(?:^|; )({'|'.join(map(re.escape, columns))}): ")
    numbers, texts, tagged, notes = list[int](), [], [], Notes()
    sentences: dict[tuple[int, str], str] = {}
    rows = zip(table.rows([text, behind, *columns.values()]), _labelled(table, options), strict=True)
    for (number, (cell, reasons, *cells)), found in rows:
        if not (whole := cell_text(cell).strip()):
            continue
        parts = label_starts.split(cell_text(reasons)) if behind != text else []
        sentences |= {(len(numbers), name): own for name, own in zip(parts[1::2], parts[2::2], strict=True)}
        place = f"first in {table.unit} {number}"
        for polarity in found.values():
            notes.add(_NO_POLARITY, not polarity, place)
        for name, word in zip(columns, cells, strict=True):
            if word and name not in found:
                notes.add(_NO_LABEL, bool(polarity_of(word)), place)
        numbers.append(number)
        texts.append(whole)
        tagged.append(found)
    if not numbers:
        raise InputError(f"{table.path} has no row with text")
    aspects = sorted(set(columns).union(*tagged))
    tags_RN = tags_of(tagged, aspects)
    return Opinions(texts, aspects, tags_RN, sentences=sentences, columns=taken, notes=notes.lines()), numbers


def _labelled(table: Table, options: ReadOptions) -> Iterator[dict[str, str]]:
    """Each row's classes and polarities. A person may add a class, but a slip of the hand is none."""
    known = {plain_word(name): name for name in polarity_columns(table)}
    for number, found in read_predicted(table, options):
        for name in (name for name in found if plain_word(name) not in known):
            if close := get_close_matches(plain_word(name), known, 1, 0.8):
                raise table.error(number, f"{quoted(name)} is no class; is it {quoted(known[close[0]])}?")
            if not found[name]:
                raise table.error(
                    number,
                    f"{quoted(name)} is none of the classes {some(map(quoted, known.values()))}. "
                    "Correct it, or write a new class with its polarity, as in parking#negative",
                )
            known[plain_word(name)] = name
        yield {known[plain_word(name)]: polarity for name, polarity in found.items()}


def _text_columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    """That of the text, and that of the sentence behind each label, or else the first again."""
    reasons = [at for at, name in enumerate(table.columns) if at and _REASONS.fullmatch(name)]
    added = {*reasons, *added_columns(table), labels_column(table), *polarity_columns(table).values()}
    names = ["" if at in added else name for at, name in enumerate(table.columns)]
    if len(own := [at for at, name in enumerate(names) if name]) == 1 and not options.text_column:
        (text,) = own  # as `predict` took it
    else:
        text = text_position(replace(table, columns=names), options)
    return text, next((at for at in reversed(reasons) if table.columns[at].endswith("sentences")), text)


def _cells(table: Table, role: Role, numbers: list[int]) -> list[str]:
    cells = {number: as_text(cell).strip() for number, (cell,) in table.rows([table.position(role)])}
    return [cells[number] or BLANK for number in numbers]


def _one_spelling(cells: list[str]) -> list[str]:
    """The commonest, of those that differ only in case."""
    spelling = {plain_word(cell): cell for cell, _ in reversed(Counter(cells).most_common())}
    return [spelling[plain_word(cell)] for cell in cells]
