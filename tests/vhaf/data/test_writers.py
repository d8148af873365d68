"""What passes through comes back as it was."""

import csv
import datetime
import json
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.worksheet.table import Table as SheetTable

from tests.vhaf.data.exported import grid
from tests.vhaf.data.saved import workbook
from vhaf.data.inputs import Input
from vhaf.data.writers import write_table
from vhaf.data.writers.output import OutputTable
from vhaf.errors import InputError


def copied(source, suffix, label="=a"):
    table, target = Input.open(source).table, source.with_name(f"out{suffix}")
    rows = ((number, [*cells, [label]]) for number, cells in table.whole_rows())
    write_table(target, OutputTable(table, {"labels": pa.list_(pa.string())}, rows), force=True)
    return target


def cells_of(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


DAY, MOMENT = datetime.date(2024, 3, 4), datetime.datetime(2024, 3, 4, 10, 11, 12)
COLUMNS = {
    "time": ([datetime.time(9, 30), datetime.time(10)], ["09:30:00", "10:00:00"]),
    "durations": ([datetime.timedelta(minutes=5), datetime.timedelta(hours=30)], ["0:05:00", "30:00:00"]),
    "duration or word": ([datetime.timedelta(minutes=5), "unknown"], ["0:05:00", "unknown"]),
    "number or word": ([1.2e-10, "pending"], ["1.2e-10", "pending"]),
    "numbers": ([3, 52.5200066123456], ["3", "52.5200066123456"]),
    "date or number": ([DAY, 45], ["2024-03-04", "45"]),
    "truth or number": ([True, 5], ["True", "5"]),
    "moments": ([DAY, MOMENT], ["2024-03-04", "2024-03-04 10:11:12"]),
    "errors": (["#N/A", "007"], ["#N/A", "007"]),
    "nothing": ([None, None], ["", ""]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_sheets_values_reach_every_format(save, name, capfd):
    values, texts = COLUMNS[name]
    source = save(
        "in.xlsx", workbook(data=[[None, "text", "other"], *([None, "so", each] for each in values)])
    )
    assert [row[1] for row in cells_of(copied(source, ".csv"))[1:]] == texts
    for line, value, text in zip(
        copied(source, ".jsonl").read_text().splitlines(), values, texts, strict=True
    ):
        assert json.loads(line)["other"] == (value if isinstance(value, int | float | None) else text)
    midnight = datetime.datetime(2024, 3, 4)
    in_parquet = texts if " or " in name else [midnight, MOMENT] if name == "moments" else values
    assert pq.read_table(copied(source, ".parquet"))["other"].to_pylist() == in_parquet
    assert capfd.readouterr().err == ""


def test_parquets_times_and_long_numbers_reach_a_new_sheet(tmp_path):
    row = {
        "text": "tab\vbed _x0041_",
        "at": datetime.time(9, 30),
        "for": datetime.timedelta(hours=30),
        "id": 10**17 + 1,
    }
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "in.parquet")
    ((_, cells),) = Input.open(copied(tmp_path / "in.parquet", ".xlsx")).table.whole_rows()
    assert cells == [*(row | {"id": "100000000000000001"}).values(), "=a"]


def test_a_workbook_is_kept_whole_with_the_labels_beside_its_rows(tmp_path):
    book = openpyxl.Workbook()
    sheet, costs = book.active, book.create_sheet("costs")
    for row in (
        ["Export of May"],
        [],
        ["id", "text", "twice"],
        [7, "so price", "=A4*2"],
        [],
        [8, '="so "&"big"', None],
    ):
        sheet.append(row)
    costs.append(["rent", "=1=1"])
    sheet["A4"].number_format, sheet["B4"].hyperlink = "00000", "https://example.com/7"
    sheet.add_table(SheetTable(displayName="Reviews", ref="A3:C6"))
    book.save(tmp_path / "bare.xlsx")
    # As Excel saves it, with each formula's result.
    results = {
        b'"C4"><f>A4*2</f><v />': b'"C4"><f>A4*2</f><v>14</v>',
        b'"B6"><f>"so "&amp;"big"</f><v />': b'"B6" t="str"><f>"so "&amp;"big"</f><v>so &lt;big</v>',
        b'"B1"><f>1=1</f><v />': b'"B1" t="b"><f>1=1</f><v>1</v>',
    }
    with zipfile.ZipFile(tmp_path / "bare.xlsx") as bare, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as saved:
        for name in bare.namelist():
            content = bare.read(name).replace(b"<v></v>", b"<v />")
            for old, new in results.items():
                content = content.replace(old, new)
            saved.writestr(name, content)
    out = copied(tmp_path / "in.xlsx", ".xlsx")
    book, shown = openpyxl.load_workbook(out), openpyxl.load_workbook(out, data_only=True)
    sheet = book.active
    assert [row[:3] for row in sheet.values] == list(
        openpyxl.load_workbook(tmp_path / "in.xlsx").active.values
    )
    assert [(cell.value, cell.data_type) for cell in sheet["D"][2:4]] == [("labels", "s"), ("=a", "s")]
    assert (sheet["A4"].number_format, sheet["B4"].hyperlink.target) == ("00000", "https://example.com/7")
    assert (sheet.tables["Reviews"].ref, sheet.tables["Reviews"].column_names[-1]) == ("A3:D6", "labels")
    assert (book["costs"]["B1"].value, shown["costs"]["B1"].value) == ("=1=1", True)
    assert (shown.active["C4"].value, list(Input.open(out).texts())) == (14, ["so price", "", "so <big"])


KEPT = [
    "+49 30 1234",
    "+1-555-0100",
    "+49 (0)30/12",
    "-5%",
    "-$5.00",
    "-1 234,50 €",
    "-12 kg",
    "-.5",
    "-",
    "-1e5",
]
KEPT += ["007", "1.10", "  lead", 'a" ,b', '" , "', "−3"]
DISARMED = [
    "=1+1",
    " =A1",
    "+1+1",
    "-2*3",
    "-A1",
    "@SUM(1)",
    "+SUM(1)",
    "-1+cmd|' /C calc'!A0",
    "-(1)-ABS(2)",
]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_csv_keeps_its_delimiter_and_its_values_and_nothing_can_run(save, delimiter):
    source = save("in.csv", grid([["text", "other"], *(["so", each] for each in KEPT + DISARMED)], delimiter))
    found = [row[1] for row in cells_of(copied(source, ".csv"), delimiter)[1:]]
    assert found == KEPT + [f"'{each}" for each in DISARMED]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("so\n" * 1_048_576, "line 1,048,576"), ("so\n" + "o" * 32_768, "32,768 characters in line 2")],
    ids=["rows", "cell"],
)
def test_a_sheets_limits_are_checked_before_any_row_is_labelled(save, content, cause):
    source = save("in.txt", content)
    unlabelled = (pytest.fail("a row was labelled") for _ in range(1))
    with pytest.raises(InputError, match=f"{cause} is more than a sheet holds"):
        write_table(source.with_suffix(".xlsx"), OutputTable(Input.open(source).table, {}, unlabelled))


def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_living_one(save, tmp_path):
    script = """
import pathlib, sys
from vhaf.storage import scratch_beside
with scratch_beside(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    print(flush=True), input()"""
    source = save("in.csv", "text\nso\n")
    (mine := tmp_path / ".partial-notes").mkdir()
    command = [sys.executable, "-c", script, tmp_path / "a.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        copied(source, ".csv")
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        writer.kill()
    copied(source, ".csv")
    assert list(tmp_path.glob(".partial-*")) == [mine]
