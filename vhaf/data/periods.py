"""Finds a table's column of dates by what it holds, and the period that each row falls in."""

import calendar
import datetime
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from vhaf.data.columns import Role, plain_name
from vhaf.data.dates import Date, Readings, is_missing, is_time_of_day, order_of, readings
from vhaf.data.formats.table import Table
from vhaf.data.notes import quoted, some
from vhaf.data.questions import Answer, Question
from vhaf.data.writers.output import as_text
from vhaf.errors import InputError

Period = Literal["day", "week", "month", "quarter", "year"]

_WHEN = "date|datum|fecha|time|timestamp|datetime|day|month"
_WRITTEN = "review(ed)?|comment|feedback|post(ed)?|creat(ed|ion)|submi(tted|t|ssion)|publish(ed)?|recorded"
_DATE = Role(
    "date",
    re.compile(f"at|{_WHEN}|({_WHEN})(of)?({_WRITTEN})|({_WRITTEN})+(at|on|{_WHEN})?(utc)?"),
    "date_column",
)
_NAMES_A_TIME = re.compile(f"{_WHEN}|epoch|period|zeit|monat|mois|creat|^(at|ts|dt|data|year)$|ed(at|on)$")
_OF_SOMETHING_ELSE = re.compile(
    "repl|respon[sd]|answer|antwort|r[eé]ponse|respuesta|birth|^dob|geburt|scrap|crawl|export|import|download"
    "|fetch|updat|modif|edited|join|since|signup|regist|expir|^due|closed|resolved|release|version"
)
_BARE_NUMBERS = re.compile(r"\d+([.,]\d+)?|\d\d?[/-]\d\d?")  # as likely an id, a price or a rating
_MOSTLY = 0.75
_FIRST = {"d": "day", "m": "month", "y": "year"}


class Periods(NamedTuple):
    column: str
    of_rows: list[str]  # "" for a row that has no date


def read_periods(
    table: Table,
    numbers: Sequence[int],
    per: Period,
    column: str | None = None,
    date_format: str | None = None,
) -> Periods:
    """Of the rows with these `numbers`. Several columns that may be meant are fine if they all agree."""
    order = order_of(date_format) if date_format else ""
    first, *others = [table.position(_DATE.stating(column))] if column else _candidates(table)
    try:
        found = _periods(table, first, numbers, per, order)
        if all(_periods(table, at, numbers, per, order) == found for at in others):
            return Periods(table.columns[first], found)
    except InputError:
        if not others:
            raise
    raise table.which(_DATE, [first, *others])


def period_name(period: str, *, is_end: bool = False) -> str:
    """As a sentence has it. A week goes by its first day, or by its last."""
    if not (parts := re.fullmatch(r"(\d+)-(\d\d)(?:-(\d\d))?", period.split("/")[-is_end])):
        return period.replace("Q", " Q")
    year, month, day = parts.groups()
    return f"{int(day) if day else ''} {calendar.month_name[int(month)]} {year}".strip()


def _candidates(table: Table) -> list[int]:
    """Among the columns that hold dates, a name such as created_at goes first, and reply_date never."""
    names, rows = list(map(plain_name, table.columns)), table.head(range(len(table.columns)))
    cells = [[as_text(row[at]).strip() for row in rows] for at in range(len(names))]
    cells = [[cell for cell in own if not is_missing(cell)] for own in cells]
    dated = [at for at, name in enumerate(names) if _holds_dates(name, cells[at])]
    usual = [at for at in _DATE.matches(table.columns) if not all(map(_is_part_of_a_date, cells[at]))]
    likely = [at for at in dated if at in usual]
    if not likely and not usual:
        likely = [at for at in dated if not _OF_SOMETHING_ELSE.search(names[at])]
    if likely:
        return [at for at in likely if _DATE.is_certain(table.columns[at])] or likely
    if usual and not dated:
        return usual[:1]  # reading it will say which cell is no date
    if dated:
        listed = some(quoted(table.columns[at]) for at in dated)
        raise table.error(
            0,
            f"there are dates only in {listed}, and these may not say when a row was written",
            *(Answer({_DATE.option: table.reference(at)}) for at in dated[:4]),
        )
    raise InputError(
        f"{table.path}: found no date column among {some(map(quoted, filter(None, table.columns)), 12)}. "
        "If one of them holds dates as plain numbers, name it with --date-column"
    )


def _is_part_of_a_date(cell: str) -> bool:
    return len(cell) <= 2 or is_time_of_day(cell)


def _holds_dates(name: str, cells: Sequence[str]) -> bool:
    is_named = _NAMES_A_TIME.search(name)
    dates = [
        cell
        for cell in cells
        if (is_named or not _BARE_NUMBERS.fullmatch(cell))
        and any(date and date.year for date in readings(cell).values())
    ]
    return bool(dates) and len(dates) >= _MOSTLY * len(cells)


def _periods(table: Table, at: int, numbers: Sequence[int], per: Period, order: str) -> list[str]:
    cells = {number: as_text(cell).strip() for number, (cell,) in table.rows([at])}
    first_row = {cells[number]: number for number in reversed(numbers)}

    def error(cell: str, cause: str, *answers: Answer) -> Question:
        place = f"{quoted(cell)}, in {quoted(table.columns[at])},"
        return table.error(first_row[cell], f"{place} {cause}", *answers)

    possible: dict[str, Readings] = {}
    for cell in sorted(first_row, key=first_row.__getitem__):
        if not is_missing(cell):
            possible[cell] = {key: date for key, date in readings(cell, order).items() if date}
            if not possible[cell]:
                fits = any(readings(cell).values())
                raise error(
                    cell, "does not fit --date-format" if fits else "is no date; write it as 2026-03-31"
                )
    if not possible:
        raise InputError(f"{table.path}: the column {quoted(table.columns[at])} holds no dates")

    period_of = {}
    for alike in _written_alike(possible):
        # One 25/03/2026 shows that 05/04/2026 is in April. It says nothing of 2026-04-05 or 05.04.2026.
        common = set.intersection(*(set(possible[cell]) for cell in alike))
        for cell in alike:
            dates = {key: date for key, date in possible[cell].items() if date and key in (common or [key])}
            periods = {_period(date, per) for date in dates.values()}
            if periods == {""}:
                raise error(cell, _too_coarse(dates.values(), per))
            if len(periods) > 1 and not common:
                raise error(cell, "may be read in two ways, and the column has both; write it as 2026-03-31")
            if len(periods) > 1:
                raise error(cell, _doubt(dates), *(_answer(cell, key) for key in dates if "y" in key))
            period_of[cell] = periods.pop()
    return [period_of.get(cells[number], "") for number in numbers]


def _written_alike(possible: dict[str, Readings]) -> list[list[str]]:
    groups = defaultdict(list)
    for cell, own in possible.items():
        groups[_separator(cell), len(min(own))].append(cell)
    return list(groups.values())


def _separator(cell: str) -> str:
    return max(re.findall(r"[./-]", cell) or [" " * (" " in cell)], key=cell.count)


def _doubt(orders: Collection[str]) -> str:
    if not all("y" in order for order in orders):
        return "may be a month with its year, or with a day and no year"
    return f"may begin with {' or '.join(dict.fromkeys(f'the {_FIRST[order[0]]}' for order in orders))}"


def _answer(cell: str, order: str) -> Answer:
    has_whole_year = re.search(r"\d{8}|(?<![\d+:])\d{4}(?!\d)", cell) or (
        cell.isdecimal() and len(order) == 2
    )
    parts = {"d": "DD", "m": "MM", "y": "YYYY" if has_whole_year else "YY"}
    when = f"the {_FIRST[order[0]]} comes first" if len(order) == 3 else "it is a month with its year"
    return Answer({"date_format": _separator(cell).join(map(parts.__getitem__, order))}, when)


def _too_coarse(dates: Collection[Date], per: Period) -> str:
    if not any(date.year for date in dates):
        return "has no year; write it as 2026-03-31"
    finest = "month" if any(date.month for date in dates) else "year"
    return f"does not say which {per} it is; pass --per {finest}"


def _period(date: Date, per: Period) -> str:
    """Nothing, if the date lacks a part that the period needs."""
    year, month, day = date
    if not (year and (month or per == "year") and (day or per not in ("day", "week"))):
        return ""
    if per == "week":
        monday = (own := datetime.date(*date)) - datetime.timedelta(own.weekday())
        return f"{monday}/{monday + datetime.timedelta(6)}"
    return {
        "day": f"{year}-{month:02}-{day:02}",
        "month": f"{year}-{month:02}",
        "quarter": f"{year}Q{(month + 2) // 3}",
        "year": str(year),
    }[per]
