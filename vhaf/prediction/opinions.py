"""Counts, in a table that `predict` wrote, the rows that praise and criticise each aspect."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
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

MOST_GROUPS = 200
BLANK = "(blank)"
_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 300
_KINDS = {"positive": ["praised"], "negative": ["criticised"], MIXED: ["praised", "criticised"]}
_JUDGED = re.compile(f"(?:{TAKEN_PREFIX})*{POLARITY_PREFIX}(.+)", re.DOTALL)
_DATE = Role(
    "date",
    re.compile(r".*(date|datum|time(stamp)?)|(created|posted|submitted|published)(at|on)?|day|month"),
    "date_column",
)
_GROUP = Role("group", re.compile(""), "by")


def count_opinions(
    path: Path,
    options: ReadOptions,
    by: str | None = None,
    per: Period | None = None,
    date_column: str | None = None,
) -> dict[str, Any]:
    """A mixed row both praises and criticises. The most criticised aspect comes first."""
    table = open_table(path, options, [TEXT.stating(options.text_column)])
    # Of two columns for one aspect, the later is the later prediction.
    aspects = {found[1]: at for at, name in enumerate(table.columns) if (found := _JUDGED.fullmatch(name))}
    if not aspects:
        raise InputError(
            f"{path} has no column {POLARITY_PREFIX}…; write it with `vhaf predict --out`, from a model "
            "whose labelled rows had polarities"
        )
    text = text_position(table, options)
    said = [(name, kind) for name in aspects for kind in ("mentioned", "praised", "criticised")]
    rows_of, examples = {each: list[int]() for each in said}, {each: list[str]() for each in said}
    numbers: list[int] = []
    for number, (cell, *cells) in table.rows([text, *aspects.values()]):
        if not (sentence := cell_text(cell).strip()):
            continue
        for name, word in zip(aspects, map(plain_word, cells), strict=True):
            if word and not polarity_of(word):
                raise table.error(
                    number, f"{quoted(word)} in {quoted(table.columns[aspects[name]])} is no polarity"
                )
            for kind in ["mentioned", *_KINDS.get(polarity_of(word), ())] if word else ():
                rows_of[name, kind].append(len(numbers))
                if kind != "mentioned" and word != MIXED:  # one of about a line says it most plainly
                    own = {*examples[name, kind], sentence[:_EXAMPLE_CHARACTERS]}
                    examples[name, kind] = sorted(own, key=lambda each: (abs(len(each) - 70), each))[
                        :_EXAMPLES
                    ]
        numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has no row with text")
    order = sorted(
        aspects, key=lambda name: (-len(rows_of[name, "criticised"]), -len(rows_of[name, "mentioned"]), name)
    )

    def shares(group_of: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], dict[str, Any]]:
        counts = {key: Counter(group_of[row] for row in rows) for key, rows in rows_of.items()}
        return {
            group: {
                "rows": size,
                "aspects": {
                    name: {
                        kind: _share(counts[name, kind][group], size)
                        for kind in ("mentioned", "praised", "criticised")
                    }
                    for name in order
                },
            }
            for group, size in sorted(Counter(group_of).items())
        }

    keys = {"group": _cells(table, _GROUP.stating(by), numbers)} if by else {}
    keys |= {"period": _periods(table, _DATE.stating(date_column), numbers, per)} if per else {}
    parts = list(zip(*keys.values(), strict=True))
    if len(set(parts)) > MOST_GROUPS:
        raise InputError(
            f"{len(set(parts)):,} groups is over the limit of {MOST_GROUPS}; choose a coarser --by or --per"
        )
    return shares([()] * len(numbers))[()] | {
        "by": by,
        "per": per,
        "groups": [dict(zip(keys, key, strict=True)) | own for key, own in shares(parts).items()]
        if keys
        else [],
        "examples": {
            name: {kind: examples[name, kind] for kind in ("praised", "criticised")} for name in order
        },
    }


def _share(count: int, rows: int) -> dict[str, float]:
    """With Wilson's 95% interval."""
    centre, spread = count + 1.92, 1.96 * (count * (rows - count) / rows + 0.96) ** 0.5
    low, high = ((centre + sign * spread) / (rows + 3.84) for sign in (-1, 1))
    return {"rows": count, "share": count / rows, "low": max(low, 0), "high": min(high, 1)}


def _cells(table: Table, role: Role, numbers: list[int]) -> list[str]:
    cells = {number: as_text(cell).strip() for number, (cell,) in table.rows([table.position(role)])}
    return [cells[number] or BLANK for number in numbers]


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
