import csv
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from tests.vhaf.prediction.cases import save_untrained
from tests.vhaf.training.cases import judged_rows, keyword_rows, write_csv
from tuning.record.folder import Folder
from tuning.record.split import read_test_rows, write_split
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.prediction.model_folder import read_fitted
from vhaf.training import leaving_out

RELEASED = Path(__file__).parents[2] / "released"


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def trainings(monkeypatch):
    """The texts of each model that the audit trains."""
    found, start = [], leaving_out.start

    def watched(detector, rows, *others):
        found.append(set(rows.texts))
        return start(detector, rows, *others)

    monkeypatch.setattr(leaving_out, "start", watched)
    return found


def test_planted_mistakes_come_first_and_their_corrections_reach_the_next_search(
    vhaf, judging_model, tmp_path, trainings
):
    true, fresh = judged_rows(300), ("=good price", ["cost#positive"])
    rows = [*true, (fresh[0], ["none"])]
    for at, (text, (label,)) in enumerate(true[:12]):
        name, polarity = label.split("#")
        other, opposite = "cost" if name != "cost" else "display", "positive" if "bad" in text else "negative"
        rows[at] = text, [["none"], [label, other], [f"{other}#{polarity}"], [f"{name}#{opposite}"]][at % 4]
    with (data := tmp_path / "rows.csv").open("w", newline="") as file:
        cells = ((f"T{at}", text, "; ".join(labels), "Ann") for at, (text, labels) in enumerate(rows))
        csv.writer(file).writerows([("file", "review", "labels", "by"), *cells])
    before = RowSplit.load(data, SplitOptions())

    assert "Judged 301 rows" in vhaf("audit", judging_model, "--data", data, "--out", "doubts.xlsx").out
    due = before.all_rows.where(np.isin(before.all_rows.keys_R, read_fitted(judging_model).seen.keys_R)).texts
    assert due and all(sum(text not in each for each in trainings) == 1 for text in due)

    book = openpyxl.load_workbook(tmp_path / "doubts.xlsx")
    header, *listed = book.active.values
    assert header[:6] == ("file", "row", "text", "present_labels", "proposed_labels", "corrected_labels")
    assert header[7:] == ("own_file", "by")
    assert {(*row[:3], row[4], *row[7:]) for row in listed[:13]} == {
        ("rows.csv", at + 2, text, label, f"T{at}", "Ann")
        for at, (text, (label,)) in [*enumerate(true[:12]), (300, fresh)]
    }
    assert RowSplit.load(data, SplitOptions()).fingerprint() == before.fingerprint()

    for row in book.active.iter_rows(min_row=2, max_row=14):
        row[5].value = row[4].value
    book.save(tmp_path / "doubts.xlsx")
    after = RowSplit.load(data, SplitOptions())
    (tmp_path / "true").mkdir()
    meant = RowSplit.load(write_csv(tmp_path / "true" / "a.csv", [*true, fresh]), SplitOptions()).all_rows
    assert dict(zip(after.all_rows.texts, after.all_rows.polarity_RN.tolist(), strict=True)) == dict(
        zip(meant.texts, meant.polarity_RN.tolist(), strict=True)
    )
    # The gate scores on the test rows that the search has stored.
    assert set(after.corrections) & set(after.test.texts)
    write_split(search := Folder.at(tmp_path / "next"), after)
    assert read_test_rows(search, meant.classes).fingerprint() == before.test.fingerprint()
    again = "audit", judging_model, "--data", data, "--force", "--out"
    assert "would be lost" in vhaf(*again, "doubts.xlsx", status=2).err


@pytest.mark.parametrize("release", ["format-2", "format-3"])
def test_a_stored_search_knows_its_data_and_a_settled_row_is_not_listed_again(vhaf, tmp_path, release):
    search = next((RELEASED / release / "searches").glob("study-*"))
    assert "with --data" in vhaf("audit", search, "--out", "a.csv", status=2).err
    shutil.copy(RELEASED / release / "rows.csv", tmp_path)
    flags = search / "best", "--rows", 2
    assert "Judged 83 rows" in vhaf("audit", *flags, "--out", "a.csv").out
    first, second = read_sheet(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([first, (first | {"corrected_labels": first["present_labels"]}).values()])
    assert "Passed over the 1 " in vhaf("audit", *flags, "--out", "b.csv").out
    assert read_sheet(tmp_path / "b.csv")[0] == second
    assert "--corrections a.csv,c.csv" in vhaf("audit", *flags, "--corrections=a.csv", "--out=c.csv").out


def test_bad_input_is_one_line(vhaf, fitted_model, tiny_bert, tmp_path):
    data = write_csv(tmp_path / "rows.csv", keyword_rows(40))
    other = write_csv(tmp_path / "other.csv", [*keyword_rows(40), ("the food", ["food"])])
    shutil.copy(next(RELEASED.glob("format-3/searches/study-*/search.json")), tmp_path)
    for arguments, named in [
        ([fitted_model], "name the labelled rows"),
        ([fitted_model, "--data", other], "lacks the classes 'food'"),
        ([save_untrained(tiny_bert, tmp_path / "m"), "--data", data], "trained on episodes"),
        ([tmp_path], "no winner yet"),
        ([tmp_path / "nowhere"], "neither a search nor a model"),
    ]:
        assert named in vhaf("audit", *arguments, "--out", "a.csv", status=2).err.splitlines()[-1]
    assert (
        "would be lost" in vhaf("audit", fitted_model, "--data", data, "--out", data, "--force", status=2).err
    )
