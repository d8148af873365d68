import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vhaf.data.inputs import Input

TABLE = {
    "id": ["007", "=1+1", "x"],
    "stars": [5, None, -1],
    "review": ["the price was so", "", "my screen is it. So price."],
    "labels": ["old", "", "@cmd"],
}


@pytest.fixture
def label(vhaf, fitted_model):
    pq.write_table(pa.table(TABLE), "in.parquet")
    return lambda source, *flags, **options: vhaf(
        "predict", fitted_model, source, "--exact", *flags, **options
    )


@pytest.mark.parametrize("first", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_every_row_and_column_is_kept_through_any_format(label, first):
    label("in.parquet", "--out", f"a.{first}", "--top", 1)
    label(f"a.{first}", "--out", "b.jsonl", "--text-column", "review")
    rows = [json.loads(line) for line in Path("b.jsonl").read_text().splitlines()]
    assert list(rows[0]) == [*TABLE, "predicted_labels", "predicted_predicted_labels"]
    assert [str(row["stars"] or "") for row in rows] == ["5", "", "-1"]
    assert (rows[0]["id"], rows[1]["id"].lstrip("'")) == ("007", "=1+1")
    assert [sorted(row["predicted_predicted_labels"]) for row in rows] == [["cost"], [], ["cost", "display"]]


def test_no_cell_becomes_a_formula(label):
    label("in.parquet", "--out", "a.xlsx")
    label("in.parquet", "--out", "a.csv")
    cell = openpyxl.load_workbook("a.xlsx").active["A3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    rows = list(csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[2][0], rows[3][1], rows[3][3]) == ("'=1+1", "-1", "'@cmd")


def test_a_sheet_keeps_its_numbers_and_dates_and_gets_scores_on_request(label):
    book, row = openpyxl.Workbook(), ["the price was so", 2.5, datetime.datetime(2024, 5, 1), True]
    for cells in (["text", "paid", "on", "ok"], row):
        book.active.append(cells)
    book.save("in.xlsx")
    label("in.xlsx", "--out", "out.xlsx", "--scores", "--sentences")
    header, cells = openpyxl.load_workbook("out.xlsx").active.values
    assert list(cells[:6]) == [*row, "cost", "cost: the price was so"]
    assert dict(zip(header, cells, strict=True))["score_cost"] > 0.5


def test_a_broken_row_leaves_the_earlier_file(label):
    Path("in.jsonl").write_text('{"text": "fit"}\n' * 600 + '{"text": {"a": 1}}\n')
    Path("out.csv").write_text("earlier")
    assert "601" in label("in.jsonl", "--out", "out.csv", status=2).err
    assert Path("out.csv").read_text() == "earlier"
    assert not list(Path().glob(".partial*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "a.pdf"], ".xlsx"),
        (["--out", "absent/a.csv"], "no folder"),
        (["--out", "a.csv", "--json"], ".jsonl"),
        (["--threshold", 0.5, "--recall", 0.9], "give one"),
    ],
)
def test_bad_flags_are_refused(label, flags, message):
    assert message in label("in.parquet", *flags, status=2).err


@pytest.mark.journey
def test_a_folder_is_labelled_on_ray_data_and_the_same_command_resumes(machine, fitted_model, vhaf):
    (source := machine.cwd / "in").mkdir()
    pq.write_table(pa.table(TABLE), source / "a.parquet")
    (source / "b.csv").write_text("text\nso screen\n")
    command = ["predict", fitted_model, source, "--out", out := machine.cwd / "out", "--format", "csv"]
    machine.start("vhaf", *command).finish()
    first, second = sorted(out.glob("*.csv"))
    assert [cells[-1] for _, cells in Input.open(second).rows()] == ["display"]
    assert list(Input.open(first).texts()) == TABLE["review"]
    assert "0 are left" in vhaf(*command).out
    assert "another model, input or flags" in vhaf(*command, "--top", 1, status=2).err


@pytest.mark.long
def test_only_the_missing_pieces_of_a_bucket_are_labelled_again(machine, fitted_model, bucket):
    from tuning.record.folder import Folder

    (Folder.at(bucket.uri) / "in").write("a.txt", b"so screen\n" * 50_001)
    source, out = (bucket.uri.replace("?", f"/{name}?") for name in ("in", "out"))
    command = ["vhaf", "predict", fitted_model, source, "--out", out]
    assert "2 pieces, of which 2 are left" in machine.start(*command).finish()
    Folder.at(out).delete("a.txt.000050000.parquet")
    assert "2 pieces, of which 1 are left" in machine.start(*command).finish()
    with Folder.at(out).fetched("a.txt.000050000.parquet") as path:
        assert pq.read_table(path).to_pylist() == [{"text": "so screen", "labels": ["display"]}]
