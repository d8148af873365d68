"""The dates that one cell could mean. No part of a date comes from the clock or from a default."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from vhaf.data.notes import quoted
from vhaf.errors import InputError


class Date(NamedTuple):
    """A part that the cell does not give is 0."""

    year: int = 0
    month: int = 0
    day: int = 0


# For each order of day, month and year that a cell's layout allows, as in "dmy", the date if there is one.
Readings = dict[str, Date | None]
SETTLED = ""  # in place of the order, for a cell that has one meaning
_ORDERS = ("dmy", "mdy", "ymd", "my", "ym")

_YEARS, _COUNTED_YEARS = range(1901, 2100), range(1990, 2061)  # a count of days or seconds is easily an id
_LONGEST = 120  # characters
_CLOCK = re.compile(
    r"""(?<!\d) (?<!^\d{4}:) (?<!^\d{4}:\d\d:)  # not within 2026:03:05
    ( \d\d?[:h]\d\d (:\d\d([.,:]\d+)?)? (\ ?[ap]\.?m\b)? | \d\d?(\.\d\d){0,2}\ ?[ap]\.?m\b
    | (?<=[./-]\d\d\ ) \d\d?(\.\d\d){1,2} ) (?!\d)
    (\ ?([a-z]{1,5}\ ?)? [+-]\d\d?(:?\d\d)? (?![\d/.-]))?  # an offset, as in GMT+1""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"""\d+|[^\d\s.,/\\:;()\[\]{}'’"_+–|·׳॰،-]+""")
_QUARTER_OR_WEEK = re.compile(r"(?<![a-z])[qw]\d|\dq")
_UNITS = {"年", "月", "년", "월", "thang", "thg", "nam"}  # between the numbers of a year and its month
_COMPACT = re.compile(r"(\d{8})(?:\.0|[t _-]?\d{4}(?:\d\d)?z?)?|(\d{6})(?:\.0)?")
_NUMBER = re.compile(r"(\d{1,19})(?:[.,]\d+)?")
# What programs write where they have no date. A sheet's time of day lies on its day zero.
_PLACEHOLDER = re.compile(r"(0001-01-01|1899-12-3[01]|1900-01-01|1970-01-01|9999-12-31)(?!\d)")


def is_missing(cell: str) -> bool:
    """Such as a blank, N/A, - or 0000-00-00."""
    return not any(each.isdecimal() and int(each) for each in cell) or bool(_PLACEHOLDER.match(cell))


def is_time_of_day(cell: str) -> bool:
    return is_missing(_CLOCK.sub("", cell.casefold()))


def order_of(date_format: str) -> str:
    """Of DD/MM/YYYY or %d/%m/%Y. Only the order counts, so one format serves cells that are typed apart."""
    if "%" in date_format:
        parts = "".join(re.findall(r"%-?([demYybB])", date_format)).translate(str.maketrans("ebBY", "dmmy"))
    else:
        parts = re.sub("h.*|[^a-z]|t(?=h)", "", date_format.lower())
    if (order := "".join(letter for letter, _ in groupby(parts))) not in _ORDERS:
        raise InputError(
            f"--date-format: {quoted(date_format)} gives no order of day, month and year. "
            "Write it as DD/MM/YYYY, MM/DD/YYYY, YY-MM-DD or MM-YY"
        )
    return order


def readings(cell: str, stated: str = "") -> Readings:
    """On the clock that the cell was written in. The `stated` order settles a cell that allows it."""
    found = _readings(_CLOCK.sub(" ", _plain(cell)), stated) if len(cell) <= _LONGEST else {}
    return {SETTLED: found[stated]} if stated in found else found


@lru_cache(100_000)
def _readings(text: str, stated: str) -> Readings:
    if (compact := _COMPACT.fullmatch(text)) and any(
        (found := _of_digits(compact[1] or compact[2])).values()
    ):
        return found
    if (number := _NUMBER.fullmatch(text)) and len(number[1]) > 4:
        return {SETTLED: _counted(int(number[1]))}
    if _QUARTER_OR_WEEK.search(text):
        return {}
    tokens = _TOKEN.findall(text)
    places = [at for at, token in enumerate(tokens) if token.isdecimal() or token in _months()]
    if len(places) > 3 and not tokens[places[0]].isdecimal() and len(tokens[places[3]]) == 4:
        del places[0]  # "mar" is also a Tuesday
    parts, rest = [tokens[at] for at in places[:3]], [tokens[at] for at in places[3:]]
    has_whole_year = any(len(part) == 4 and part.isdecimal() for part in parts)
    if not parts or (rest and not (has_whole_year and len(rest) <= 3 and all(map(_is_small, rest)))):
        return {}  # what follows a whole date may be a time, as in 9.15
    has_name = not all(map(str.isdecimal, parts))
    # Words may stand around and within a date that is plain without them, but "8 out of 10" is none.
    around = tokens if len(parts) < 3 else tokens[places[0] : places[2]]
    if set(around) - {*parts, *_UNITS} and not (has_whole_year and (has_name or len(parts) == 3)):
        return {}
    orders = {1: ["y"], 2: ["my", "ym", "md", "dm"], 3: ["dmy", "mdy", "ymd"]}[len(parts)]
    allowed = [order for order in orders if all(map(_can_be, parts, order))]
    if has_whole_year or (has_name and len(parts) == 3):  # 13-Jan-26 has its year last, unless it is stated
        allowed = allowed if not has_name or stated in allowed else allowed[:1]
    elif len(parts) == 1:
        return {}
    found = {order: _date(parts, order) for order in allowed}
    return {SETTLED: found[allowed[0]]} if len(found) == 1 and "y" in allowed[0] else found


def _is_small(part: str) -> bool:
    return part.isdecimal() and len(part) <= 2 and int(part) < 60


def _can_be(part: str, letter: str) -> bool:
    if not part.isdecimal():
        return letter == "m"
    return len(part) in ((2, 4) if letter == "y" else (1, 2))


def _date(parts: Sequence[str], order: str) -> Date | None:
    own = {letter: _months().get(part) or int(part) for letter, part in zip(order, parts, strict=True)}
    if "y" in own and len(parts[order.index("y")]) == 2:
        own["y"] += 2000 if own["y"] < 69 else 1900  # as POSIX has it
    try:  # what the cell does not give takes a value here that rules nothing out
        year = datetime.date(own.get("y", 2000), own.get("m", 1), own.get("d", 1)).year
    except ValueError:
        return None
    return Date(*(own.get(letter, 0) for letter in "ymd")) if year in _YEARS else None


def _of_digits(digits: str) -> Readings:
    """20260105, 05012026, 202601 or 260105."""
    found: Readings = {}
    for order in _ORDERS:
        if (year := len(digits) - 2 * len(order) + 2) <= 4:
            cut = re.fullmatch("".join(f"(.{{{year if each == 'y' else 2}}})" for each in order), digits)
            found[order] = cut and _date(cut.groups(), order)
    return {SETTLED: found["ymd"]} if len(digits) == 8 and found["ymd"] else found


def _counted(count: int) -> Date | None:
    """A sheet's count of days, or Unix time in UTC, in seconds or a thousandth, millionth or billionth."""
    since_1970 = [count - 25_569, *(count // (86_400 * 1000**power) for power in range(4))]
    found = (datetime.date(1970, 1, 1) + datetime.timedelta(days) for days in since_1970 if days < 40_000)
    return next(
        (Date(each.year, each.month, each.day) for each in found if each.year in _COUNTED_YEARS), None
    )


def _plain(text: str) -> str:
    """Without case, accents, and the marks that steer the direction of writing."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f\u200b-\u200f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


@cache
def _months() -> dict[str, int]:
    _, *lines = Path(__file__).with_name("month_names.txt").read_text(encoding="utf-8").splitlines()
    return {name: month for month, line in enumerate(lines, 1) for name in _plain(line).split()}
