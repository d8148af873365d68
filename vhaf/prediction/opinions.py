"""Counts, in a table that `predict` wrote, the rows that praise and criticise each aspect."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from heapq import nsmallest
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from vhaf.data.cells import cell_text, plain_word
from vhaf.data.columns import TEXT, Role
from vhaf.data.formats import open_table
from vhaf.data.formats.table import Table
from vhaf.data.layouts import text_position
from vhaf.data.notes import quoted
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import MIXED, polarity_of
from vhaf.data.writers.output import as_text
from vhaf.errors import InputError
from vhaf.prediction.tables import POLARITY_PREFIX, TAKEN_PREFIX

Period = Literal["day", "week", "month", "quarter", "year"]
Group = tuple[str, ...]

MOST_GROUPS = 200
BLANK = "(blank)"
_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 300
_KINDS = {"positive": ["praised"], "negative": ["criticised"], MIXED: ["praised", "criticised"]}
_JUDGED = re.compile(f"(?:{TAKEN_PREFIX})*polarity[_ ](.+)", re.DOTALL | re.IGNORECASE)
_DATE = Role(
    "date",
    re.compile(r".*(date|datum|time(stamp)?)|(created|posted|submitted|published)(at|on)?|day|month"),
    "date_column",
)
_REASONS = re.compile(f"(?:{TAKEN_PREFIX})*(sentences|explanation)")
_GROUP = Role("group", re.compile(""), "by")


class _Opinions:
    """Which rows say what of each aspect. A mixed row both praises and criticises."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        # Of two columns for one aspect, the later is the later prediction.
        columns = {
            found[1]: at for at, name in enumerate(table.columns) if (found := _JUDGED.fullmatch(name))
        }
        if not columns:
            raise InputError(
                f"{table.path} has no column {POLARITY_PREFIX}…; write it with `vhaf predict --out`, from a "
                "model whose labelled rows had polarities"
            )
        self.numbers: list[int] = []  # of the rows that have text
        self.rows = {name: {kind: list[int]() for kind in ("mentioned", *_KINDS[MIXED])} for name in columns}
        self.examples = {name: {kind: list[str]() for kind in _KINDS[MIXED]} for name in columns}
        text, behind = _text_columns(table, options)
        label_starts = re.compile(f"(?:^|; )({'|'.join(map(re.escape, columns))}): ")
        for number, (cell, reasons, *cells) in table.rows([text, behind, *columns.values()]):
            if not (whole := cell_text(cell).strip()):
                continue
            parts = label_starts.split(cell_text(reasons)) if behind != text else []
            sentences = dict(zip(parts[1::2], parts[2::2], strict=True))
            for name, word in zip(columns, map(plain_word, cells), strict=True):
                if polarity := polarity_of(word):
                    self._add(name, polarity, sentences.get(name, whole))
                elif word:
                    raise table.error(number, f"{quoted(word)}, for {quoted(name)}, is no polarity")
            self.numbers.append(number)
        if not self.numbers:
            raise InputError(f"{table.path} has no row with text")

    def _add(self, name: str, polarity: str, text: str) -> None:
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
) -> dict[str, Any]:
    table = open_table(path, options, [TEXT.stating(options.text_column)])
    opinions = _Opinions(table, options)
    keys = {"group": _one_spelling(_cells(table, _GROUP.stating(by), opinions.numbers))} if by else {}
    keys |= {"period": _periods(table, _DATE.stating(date_column), opinions.numbers, per)} if per else {}
    group_of = list(zip(*keys.values(), strict=True))
    if (count := len(set(group_of))) > MOST_GROUPS:
        raise InputError(
            f"{count:,} groups is over the limit of {MOST_GROUPS}; choose a coarser --by or --per"
        )
    parts = opinions.shares(group_of) if keys else {}
    groups = [dict(zip(keys, group, strict=True)) | own for group, own in parts.items()]
    whole = opinions.shares([()] * len(opinions.numbers))[()]
    return whole | {"by": by, "per": per, "groups": groups, "examples": opinions.examples}


def _text_columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    """That of the text, and that of the sentence behind each label, or else the first again."""
    added = [at for at, name in enumerate(table.columns) if at and _REASONS.fullmatch(name)]
    names = ["" if at in added else name for at, name in enumerate(table.columns)]
    text = text_position(replace(table, columns=names), options)
    return text, next((at for at in reversed(added) if table.columns[at].endswith("sentences")), text)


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


def _periods(table: Table, role: Role, numbers: list[int], per: Period) -> list[str]:
    """Each date's period, on the clock that it was written in."""
    cells = _cells(table, role, numbers)
    written = sorted(set(cells) - {BLANK})
    local = pd.Series(
        [re.sub(r"(:\d\d(\.\d+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$", r"\1", each) for each in written], dtype=object
    )
    is_iso = local.str.match(r"\d{4}\D").all()
    with warnings.catch_warnings(action="ignore"):
        readings = [
            pd.to_datetime(local, errors="coerce", format="mixed", dayfirst=dayfirst and not is_iso)
            for dayfirst in (False, True)
        ]
    for cell in (each for each, date in zip(written, readings[0], strict=True) if pd.isna(date)):
        raise table.error(numbers[cells.index(cell)], f"{quoted(cell)} is no date; write it as 2026-03-31")
    # A first number over 12 can only be a day, and so can a second.
    firsts, seconds = (local.str.extract(r"^(\d\d?)[./-](\d\d?)[./-]").astype(float) > 12).any()
    found = [each.dt.to_period(per[0].upper()).astype(str).tolist() for each in readings]
    if found[0] != found[1] and firsts == seconds:
        cell = next(each for each, one, other in zip(written, *found, strict=True) if one != other)
        raise table.error(
            numbers[cells.index(cell)],
            f"{quoted(cell)} may begin with the day or the month; write dates as 2026-03-31",
        )
    period = dict(zip(written, found[bool(firsts)], strict=True))
    return [period.get(cell, BLANK) for cell in cells]
