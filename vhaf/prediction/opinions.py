"""Counts, in a table that `predict` wrote, the rows that praise and criticise each aspect."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from heapq import nsmallest
from pathlib import Path
from typing import Any

from vhaf.data.cells import cell_text, plain_word
from vhaf.data.columns import LABELS, TEXT, Role
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.layouts import text_position
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.periods import Period, read_periods
from vhaf.data.polarity import MIXED, polarity_of
from vhaf.data.predicted import (
    POLARITY_PREFIX,
    TAKEN_PREFIX,
    added_columns,
    labels_column,
    polarity_columns,
    read_predicted,
)
from vhaf.data.writers.output import as_text
from vhaf.errors import InputError

Group = tuple[str, ...]

MOST_GROUPS = 200
BLANK = "(blank)"
_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 300
_KINDS = {"positive": ["praised"], "negative": ["criticised"], MIXED: ["praised", "criticised"]}
_REASONS = re.compile(f"(?:{TAKEN_PREFIX})*(sentences|explanation)")
_GROUP = Role("group", re.compile(""), "by")
_NO_POLARITY = "Labels that have no polarity, and so neither praise nor criticise"
_NO_LABEL = "Polarities that are not counted, because the row's labels lack their class"


class _Opinions:
    """Which rows say what of each aspect. A mixed row both praises and criticises."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        columns = polarity_columns(table)
        if not columns:
            raise InputError(
                f"{table.path} has no column {POLARITY_PREFIX}…; write it with `vhaf predict --out`, from a "
                "model whose labelled rows had polarities"
            )
        self.numbers: list[int] = []  # of the rows that have text
        self.rows: dict[str, dict[str, list[int]]] = {}
        self.examples: dict[str, dict[str, list[str]]] = {}
        self.notes = Notes()
        for name in columns:
            self._begin(name)
        text, behind = _text_columns(table, options)
        labels = labels_column(table)
        if options.labels_column:  # `read_predicted` knows that column by its name
            labels = table.position(LABELS.stating(options.labels_column))
        self.columns = {"text": table.columns[text]}
        if labels is not None:
            self.columns["labels"] = table.columns[labels]
            names = (name if at in columns.values() else "" for at, name in enumerate(table.columns))
            table = replace(
                table, columns=["labels" if at == labels else name for at, name in enumerate(names)]
            )
        label_starts = re.compile(f"(?:^|; )({'|'.join(map(re.escape, columns))}): ")
        rows = zip(table.rows([text, behind, *columns.values()]), _labelled(table, options), strict=True)
        for (number, (cell, reasons, *cells)), found in rows:
            if not (whole := cell_text(cell).strip()):
                continue
            parts = label_starts.split(cell_text(reasons)) if behind != text else []
            sentences = dict(zip(parts[1::2], parts[2::2], strict=True))
            place = f"first in {table.unit} {number}"
            for name, polarity in found.items():
                self._add(name, polarity, sentences.get(name, whole))
                self.notes.add(_NO_POLARITY, not polarity, place)
            for name, word in zip(columns, cells, strict=True):
                if word and name not in found:
                    self.notes.add(_NO_LABEL, bool(polarity_of(word)), place)
            self.numbers.append(number)
        if not self.numbers:
            raise InputError(f"{table.path} has no row with text")

    def _begin(self, name: str) -> None:
        self.rows[name] = {kind: [] for kind in ("mentioned", *_KINDS[MIXED])}
        self.examples[name] = {kind: [] for kind in _KINDS[MIXED]}

    def _add(self, name: str, polarity: str, text: str) -> None:
        if name not in self.rows:
            self._begin(name)
        for kind in "mentioned", *_KINDS.get(polarity, ()):
            self.rows[name][kind].append(len(self.numbers))
        for kind in _KINDS.get(polarity, ()) if polarity != MIXED else ():
            texts = {*self.examples[name][kind], text[:_EXAMPLE_CHARACTERS]}
            # One of about a line says it most plainly.
            self.examples[name][kind] = nsmallest(_EXAMPLES, texts, lambda each: (abs(len(each) - 70), each))

    def shares(self, group_of: Sequence[Group]) -> dict[Group, dict[str, Any]]:
        """Given each row's group. The most criticised aspect comes first."""
        sizes = dict(sorted(Counter(group_of).items()))
        found: dict[Group, dict[str, Any]] = {
            group: {"rows": size, "aspects": {}} for group, size in sizes.items()
        }
        for name, kinds in sorted(self.rows.items(), key=lambda each: (-len(each[1]["criticised"]), each[0])):
            counts = {kind: Counter(group_of[row] for row in rows) for kind, rows in kinds.items()}
            for group, size in sizes.items():
                found[group]["aspects"][name] = {
                    kind: _share(own[group], size) for kind, own in counts.items()
                }
        return found


def count_opinions(
    path: Path,
    options: ReadOptions,
    by: str | None = None,
    per: Period | None = None,
    date_column: str | None = None,
    date_format: str | None = None,
) -> dict[str, Any]:
    table = open_table(path, options, [TEXT.stating(options.text_column)])
    opinions = _Opinions(table, options)
    columns, notes = opinions.columns, opinions.notes
    keys = {"group": _one_spelling(_cells(table, _GROUP.stating(by), opinions.numbers))} if by else {}
    if per:
        columns["dates"], periods = read_periods(table, opinions.numbers, per, date_column, date_format)
        keys["period"] = [period or BLANK for period in periods]
    group_of = list(zip(*keys.values(), strict=True))
    if (count := len(set(group_of))) > MOST_GROUPS:
        raise InputError(
            f"{count:,} groups is over the limit of {MOST_GROUPS}; choose a coarser --by or --per"
        )
    parts = opinions.shares(group_of) if keys else {}
    groups = [dict(zip(keys, group, strict=True)) | own for group, own in parts.items()]
    whole = opinions.shares([()] * len(opinions.numbers))[()]
    about = {"by": by, "per": per, "columns": columns, "notes": notes.lines()}
    return whole | about | {"groups": groups, "examples": opinions.examples}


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


def _share(count: int, rows: int) -> dict[str, float]:
    """With Wilson's 95% interval."""
    centre, spread = count + 1.92, 1.96 * (count * (rows - count) / rows + 0.96) ** 0.5
    low, high = ((centre + sign * spread) / (rows + 3.84) for sign in (-1, 1))
    return {"rows": count, "share": count / rows, "low": max(low, 0), "high": min(high, 1)}


def _cells(table: Table, role: Role, numbers: list[int]) -> list[str]:
    cells = {number: as_text(cell).strip() for number, (cell,) in table.rows([table.position(role)])}
    return [cells[number] or BLANK for number in numbers]


def _one_spelling(cells: list[str]) -> list[str]:
    """The commonest, of those that differ only in case."""
    spelling = {plain_word(cell): cell for cell, _ in reversed(Counter(cells).most_common())}
    return [spelling[plain_word(cell)] for cell in cells]
