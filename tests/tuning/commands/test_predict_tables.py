import csv
import datetime
import json
import os
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from joblib import cpu_count

from tuning.record.folder import Folder
from tuning.serving.pieces import input_files
from vhaf.data.inputs import Input
from vhaf.data.writers import WRITERS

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


def test_blank_lines_keep_their_place_and_json_stays_json(label):
    Path("in.csv").write_text("text\nso price\n\n\nso screen\n")
    printed = label("in.csv", "--json")
    assert [json.loads(line)["labels"] for line in printed.out.splitlines()] == [
        ["cost"],
        [],
        [],
        ["display"],
    ]
    assert "from 'text'" in printed.err
    pq.write_table(pa.table({"review": ["so"], "a": [float("inf")], "b": [[float("nan")]]}), "in.parquet")
    assert "from 'review'" in label("in.parquet", "--out", "a.jsonl").out
    row = json.loads(Path("a.jsonl").read_text(), parse_constant=pytest.fail)
    assert (row["a"], row["b"]) == (None, [None])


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
    assert "601" in label("in.jsonl", "--out", "out.csv", "--force", status=2).err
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


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_no_output_is_an_input_under_any_name(label, link):
    contents = {
        "in.csv": "text\nso price\n",
        "s.csv": "text,labels\nso big,size\n",
        "d.csv": "class,description\nsize,fit\n",
    }
    for name, content in contents.items():
        Path(name).write_text(content)
    for name in contents:
        if link:
            link(name, f"other-{name}")
        out = f"other-{name}" if link else Path.cwd() / ".." / Path.cwd().name / name
        printed = label(
            "in.csv", "--support", "s.csv", "--descriptions", "d.csv", "--out", out, "--force", status=2
        )
        assert f"would replace the input {name}" in printed.err
    assert {name: Path(name).read_text() for name in contents} == contents


def test_standard_input_is_an_input_too_and_can_fill_a_sheet(label, monkeypatch):
    Path("in.csv").write_text("so price\nso screen\n")
    with Path("in.csv").open() as lines:
        monkeypatch.setattr("sys.stdin", lines)
        assert "would replace" in label("-", "--out", "in.csv", status=2).err
        label("-", "--out", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1:] == [
        ("so price", "cost"),
        ("so screen", "display"),
    ]


def test_a_flag_that_is_offered_for_one_file_comes_with_those_that_the_others_need(label):
    Path("in.csv").write_text("id;Kommentar\n1;so price, it is\n")
    Path("s.csv").write_text("text,labels\nso big,size\n")
    for stated in [], ["--text-column", "Kommentar", "--delimiter", ";"], ["--ignore-columns", "id"]:
        message = label("in.csv", "--support", "s.csv", *stated, status=2).err
        pasted = shlex.split(message.partition("; pass ")[2].partition(" or ")[0].partition(" if ")[0])
        found = json.loads(label("in.csv", "--support", "s.csv", *stated, *pasted, "--json").out)
        assert (found["text"], "size" in found["scores"]) == ("so price, it is", True)


def test_a_mistyped_column_is_refused_in_a_folder_and_in_plain_lines(label):
    Path("in").mkdir()
    Path("in/a.csv").write_text("text,Kommentar\nso price,so screen\n")
    Path("a.txt").write_text("text\tKommentar\n")
    assert "no column 'Komentar'" in label("in", "--out", "out", "--text-column", "Komentar", status=2).err
    assert "has no columns" in label("a.txt", "--text-column", "Kommentar", status=2).err
    assert not Path("out").exists()


def test_the_shared_ordinary_files_keep_their_rows_and_print_nothing_else(label, shared):
    folder = shared / "data" / "ordinary"
    for name, count in {"no-break-space.csv": 2, "half-an-emoji.jsonl": 3, "empty-column.xlsx": 2}.items():
        for suffix in WRITERS.keys() - {".xlsm"}:
            assert label(folder / name, "--out", f"out{suffix}", "--force").err == ""
            assert Input.open(f"out{suffix}").count() == count
    assert "--text-column 'Customer remarks'" in label(folder / "cell-that-says-text.csv", status=2).err
    assert (
        len(label(folder / "cell-that-says-text.csv", "--text-column", "Customer remarks").out.splitlines())
        == 3
    )


@pytest.mark.journey
def test_a_folder_is_labelled_by_every_core_and_the_same_command_resumes(machine, fitted_model, vhaf):
    (source := machine.cwd / "in").mkdir()
    pq.write_table(pa.table(TABLE), source / "a.parquet")
    (source / "b.csv").write_text("text\nso screen\n")
    for name in "cd":
        (source / f"{name}.txt").write_text("".join(f"so price {n}\n" for n in range(50_001)))
    command = ["predict", fitted_model, source, "--out", out := machine.cwd / "out", "--format", "csv"]
    launched, workers = machine.start("vhaf", *command), set()
    while launched.process.poll() is None:
        for process in machine.processes():
            with suppress(psutil.Error):
                if re.search(r"MapWorker.*submit", " ".join(process.cmdline())):
                    workers.add((process.pid, process.nice()))
        time.sleep(0.2)
    assert "WARNING" not in launched.finish()
    assert len(workers) >= min(2, cpu_count())
    assert {nice for _, nice in workers} == {os.nice(0)}
    first, second, *rest = sorted(out.glob("*.csv"))
    assert [cells[-1] for _, cells in Input.open(second).table.whole_rows()] == ["display"]
    assert list(Input.open(first).texts()) == TABLE["review"]
    assert [Input.open(each).count() for each in rest] == [50_000, 1] * 2
    assert "0 are left" in vhaf(*command).out
    assert "another model, input or flags" in vhaf(*command, "--top", 1, status=2).err
    (out / "notes.txt").write_text("mine")
    assert "'notes.txt'" in vhaf(*command, "--top", 1, "--force", status=2).err
    for path in out / "notes.txt", *source.glob("*.txt"):
        path.unlink()
    machine.start("vhaf", *command, "--force").finish()
    assert sorted(out.glob("*.csv")) == [first, second]


def test_the_root_of_a_bucket_is_a_folder(s3_server, bucket):
    root = re.sub(r"(//[^/]+)/[^?]*", r"\1", bucket.uri)
    Folder.at(root).write("at-the-root.csv", b"text\nso\n")
    folder, files = input_files(root)
    assert (folder.path, files["at-the-root.csv"]) == (Folder.at(root).path, 8)
    assert input_files(root.replace("?", "/at-the-root.csv?"))[1] == {"at-the-root.csv": 8}


@pytest.mark.long
def test_only_the_missing_pieces_of_a_bucket_are_labelled_again(machine, fitted_model, bucket):
    (Folder.at(bucket.uri) / "in").write("a.txt", b"so screen\n" * 50_001)
    source, out = (bucket.uri.replace("?", f"/{name}?") for name in ("in", "out"))
    command = ["vhaf", "predict", fitted_model, source, "--out", out]
    assert "2 pieces, of which 2 are left" in machine.start(*command).finish()
    Folder.at(out).delete("a.txt.000050000.parquet")
    assert "2 pieces, of which 1 are left" in machine.start(*command).finish()
    with Folder.at(out).fetched("a.txt.000050000.parquet") as path:
        assert pq.read_table(path).to_pylist() == [{"text": "so screen", "labels": ["display"]}]
