import csv
import datetime
import random
import shlex

import openpyxl
import pandas as pd
import pytest

from vhaf.data.columns import TEXT
from vhaf.data.dates import SETTLED, Date, order_of, readings
from vhaf.data.formats import open_table
from vhaf.data.options import DEFAULTS
from vhaf.data.periods import read_periods
from vhaf.data.questions import Question
from vhaf.errors import InputError

FIFTH_OF_MARCH = """
2026-03-05 | 2026-3-5 | 2026/03/05 | 2026.03.05 | 2026-03-05T23:59:59.123456789-11:00 | 2026-03-05T00:10Z
2026-03-05 00:10:00 +0100 | 2026-03-05 09:15:00 UTC | 2026-03-05 09:15:00+01 | 2026-03-05 9:15 PM EST
2026/03/05 11:40:00 PM GMT+1 | 2026/03/05 1:40:00 a.m. GMT-5 | 2026/03/05 1:40:00 午後 GMT+9
2026-03-05T09:15:00+01:00[Europe/Paris] | 2026-03-05 09:15:00 UTC+05:30 | 2026:03:05 09:15:00 | '2026-03-05
20260305 | 20260305091500 | 20260305T091500Z | 20260305.0 | 46086 | 46086.99 | 46086,5
1772712000 | 1772712000.25 | 1772712000000 | 1772712000000000 | 1772712000000000000
5 March 2026 | March 5, 2026 | Mar 5th, 2026 at 9 AM | the 5th of March 2026 | 05-Mar-26 | 5-MAR-2026
05MAR2026 | 05MAR2026:09:15:00 | 05/Mar/2026:09:15:00 +0000 | 2026-Mar-05 | Mar 5, 26 | Thu 5 Mar '26
Thu, 05 Mar 2026 23:15:00 -0800 | Thu Mar 05 09:15:00 +0000 2026 | 9:15 AM · Mar 5, 2026
Thu Mar 05 2026 09:15:00 GMT+0100 (Central European Standard Time) | Thursday, March 5, 2026 9:15\u202fPM
Reviewed in the United States on March 5, 2026 | Rezension aus Deutschland vom 5. März 2026
5. Mrz. 2026, 9.15 Uhr | jeudi 5 mars 2026 à 9h15 | 5 de marzo de 2026 | 5 de março de 2026 às 09:15
5 de marco de 2026 | 5 mrt. 2026 | 5 marca 2026 | 5. března 2026 | 5 марта 2026 г. | 5 Mart 2026 Perşembe
5. maaliskuuta 2026 klo 9.15.30 | 2026. március 5. | 5 Μαρτίου 2026 | ٥ مارس ٢٠٢٦ | 5 मार्च 2026
2026年3月5日 | 2026年03月05日 9時15分 | ２０２６／０３／０５ | 2026년 3월 5일 | 2026. 3. 5. 오후 3:15
"""
NO_DATES = """
09:15 | 9:15 PM | 3 days ago | 11 months ago | 2 years 11 months ago | 8 out of 10 | Q1 2026 | 2026-W05-3
Week 5 2026 | 31/02/2026 | 2026-13-01 | 05/01/2026 - 09/02/2026 | 5-7 Jan 2026 | Jan-Mar 2026 | 5 | 12345
555-123-4567 | 5551234567 | 5 Smarch 2026 | 5/3/2569 | 192.168.1.1 | 12 Jan 202
"""


def listed(block):
    return [cell for line in block.strip().splitlines() for cell in line.split(" | ")]


@pytest.fixture
def periods(tmp_path):
    def read(columns, per="month", **flags):
        columns = columns if isinstance(columns, dict) else {"date": columns}
        with (path := tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [("so", *cells) for cells in zip(*columns.values(), strict=True)]
            csv.writer(file).writerows([("text", *columns), *rows])
        return read_periods(open_table(path, DEFAULTS, [TEXT]), range(2, len(rows) + 2), per, **flags)

    return read


def test_a_cell_with_one_meaning_has_it_whatever_the_format_says():
    for stated in "", "dmy", "mdy":
        found = {cell: readings(cell, stated) for cell in listed(FIFTH_OF_MARCH)}
        assert {cell: own for cell, own in found.items() if own != {SETTLED: Date(2026, 3, 5)}} == {}
    assert readings("mar., 3 de feb. de 2026") == {SETTLED: Date(2026, 2, 3)}


def test_what_is_no_date_is_never_read_as_one():
    assert [cell for cell in listed(NO_DATES) if any(readings(cell).values())] == []


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        ("2026-03-09 | 25/03/2026 | 05/04/2026 | 5/4/26 9:15", "03 03 04 04"),
        ("3/25/26 | 4/5/26 9.15", "03 04"),
        ("25/03/2026 | 03/25/2026 | 04/04/2026", "03 03 04"),
        ("25.03.2026 | 01.04.2026 | 03/25/2026 | 04/01/2026", "03 04 03 04"),
        ("25032026 | 01042026", "03 04"),
        ("2026-01 | 02/2026 | März 2026 | abril de 2026 | 2026年5月", "01 02 03 04 05"),
        ("202601 | 202602", "01 02"),
        ("46086 | 25/03/2026 | 1 Apr 2026 | Thu 02/04/2026", "03 03 04 04"),
    ],
)
def test_the_cells_that_are_written_alike_settle_each_other(periods, cells, months):
    assert periods(listed(cells)).of_rows == [f"2026-{month}" for month in months.split()]


@pytest.mark.parametrize(
    ("cells", "offered", "months"),
    [
        ("01.03.2026 | 02.03.2026 | 2026-04-03", "DD.MM.YYYY MM.DD.YYYY", "03 03 04"),
        ("25.03.2026 | 03/04/2026", "DD/MM/YYYY MM/DD/YYYY", "03 04"),
        ("26-01-05 | 26-02-17", "YY-MM-DD DD-MM-YY", "01 02"),
        ("25/03/26 | 05/04/26", "DD/MM/YY YY/MM/DD", "03 04"),
        ("Jan-26 | Feb-26", "MM-YY", "01 02"),
    ],
)
def test_an_ambiguous_column_is_asked_about(periods, cells, offered, months):
    with pytest.raises(Question) as asked:
        periods(listed(cells))
    words = shlex.split(str(asked.value).partition("; pass ")[2])
    assert {words[at + 1] for at, word in enumerate(words) if word == "--date-format"} == {*offered.split()}
    found = periods(listed(cells), date_format=offered.split()[0]).of_rows
    assert found == [f"2026-{month}" for month in months.split()]


def test_a_column_is_read_rightly_or_asked_about(periods):
    generator, outcomes = random.Random(0), set()
    forms = ["%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%y", "%m-%d-%y", "%y/%m/%d %H:%M", "%y%m%d", "%d%m%Y"]
    for _ in range(300):
        start, form = datetime.datetime(generator.randint(2000, 2035), 1, 1), generator.choice(forms)
        days = [start + datetime.timedelta(generator.uniform(0, 500)) for _ in range(generator.randint(1, 4))]
        cells = [*(day.strftime(form) for day in days), days[0].isoformat()]
        right = [str(day.date()) for day in (*days, days[0])]
        assert periods(cells, "day", date_format=form).of_rows == right
        try:
            outcomes.add(periods(cells, "day").of_rows == right)
        except Question as question:
            outcomes.add(
                order_of(form) in [order_of(own["date_format"]) for own, _ in question.answers] and "asked"
            )
    assert outcomes == {True, "asked"}


def test_each_period_has_its_name_and_needs_only_its_own_parts(periods):
    names = {"day": "2026-04-01", "week": "2026-03-30/2026-04-05", "quarter": "2026Q2", "year": "2026"}
    assert {per: periods(["1 Apr 2026"], per).of_rows[0] for per in names} == names
    assert periods(["01.03.2026", "2025"], "year").of_rows == ["2026", "2025"]


def test_missing_dates_are_blank(periods):
    missing = [
        "",
        "N/A",
        "-",
        "NaT",
        "k. A.",
        "0",
        "0000-00-00 00:00:00",
        "0001-01-01T00:00:00",
        "1900-01-01",
    ]
    assert periods(["2026-01-05", *missing]).of_rows == ["2026-01", *[""] * len(missing)]


@pytest.mark.parametrize(
    ("cells", "flags", "cause"),
    [
        ("2026-01-05 | 31/02/2026", {}, "row 3: '31/02/2026', in 'date', is no date"),
        ("5 Jan | 6 Jan", {}, "has no year"),
        ("Jan 26 | Jan 5", {}, "has no year"),
        ("Jan 2026", {"per": "week"}, "pass --per month"),
        ("25/03/2026 | 03/25/2026 | 03/04/2026", {}, "row 4.* the column has both"),
        ("03/04/2026 | 03/25/2026", {"date_format": "DD/MM/YYYY"}, "row 3.* does not fit --date-format"),
        ("03/04/2026", {"date_format": "european"}, "gives no order"),
        ("09:15", {"column": "date"}, "is no date"),
        ("soon", {"column": "date"}, "holds no dates"),
    ],
)
def test_what_cannot_be_read_is_named(periods, cells, flags, cause):
    with pytest.raises(InputError, match=cause):
        periods(listed(cells), **flags)


JANUARY, APRIL = ["2026-01-05", "2026-01-20"], ["2026-04-01", "2026-04-02"]


@pytest.mark.parametrize(
    ("columns", "taken"),
    [
        ({"time": ["09:15", "1:40 PM"], "day_of_ride": JANUARY}, "day_of_ride"),
        ({"appVersion": ["4.12.10", "5.1.22"], "repliedAt": APRIL, "at": JANUARY}, "at"),
        ({"Date of stay": APRIL, "Review Submit Date": JANUARY}, "Review Submit Date"),
        ({"id": [46027, 46054], "rating": ["10/10", "08/10"], "Eingang": JANUARY}, "Eingang"),
        ({"month": [1, 1], "day": [5, 20], "Zeitstempel": JANUARY}, "Zeitstempel"),
        ({"StartDate": JANUARY, "EndDate": JANUARY[::-1]}, "StartDate"),
        ({"timestamp_updated": [1775044800] * 2, "timestamp_created": [1767614400] * 2}, "timestamp_created"),
        ({"Datum": [46027, 46028], "date_of_birth": ["1990-02-03"] * 2}, "Datum"),
    ],
)
def test_the_column_is_chosen_by_what_it_holds(periods, columns, taken):
    assert periods(columns) == (taken, ["2026-01"] * 2)


@pytest.mark.parametrize(
    ("columns", "offered"),
    [
        ({"reply_date": APRIL}, ["reply_date"]),
        ({"date": ["3 days ago"] * 2, "collected": APRIL}, ["collected"]),
        ({"ordered": JANUARY, "delivered": APRIL, "id": [1, 2]}, ["ordered", "delivered"]),
    ],
)
def test_a_doubtful_column_is_asked_about(periods, columns, offered):
    with pytest.raises(Question) as asked:
        periods(columns)
    assert [own["date_column"] for own, _ in asked.value.answers] == offered


def test_date_cells_keep_their_meaning_beside_typed_ones(tmp_path):
    book, time = openpyxl.Workbook(), datetime.time(9, 15)
    for row in ("time", "on"), (time, datetime.date(2026, 3, 9)), (time, "25/03/2026"), (time, "05/04/2026"):
        book.active.append(["text", *row])
    book.save(tmp_path / "a.xlsx")
    local = pd.to_datetime(["2026-03-01 00:30", "2026-03-25 00:00", "2026-04-01 00:30"])
    frame = pd.DataFrame(
        {"text": "so", "on": local.tz_localize(datetime.timezone(datetime.timedelta(hours=2)))}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    for name in "a.xlsx", "a.parquet":
        table = open_table(tmp_path / name, DEFAULTS, [TEXT])
        numbers = [number for number, _ in table.rows([0])]
        assert read_periods(table, numbers, "month") == ("on", ["2026-03", "2026-03", "2026-04"])
