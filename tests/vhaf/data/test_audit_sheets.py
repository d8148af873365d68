"""What a search makes of the sheet that `vhaf audit` wrote."""

import csv

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.vhaf.training.cases import judged_rows, write_csv
from vhaf.data.audit_sheets import as_cell, has_corrections, judgement_of, read_corrections
from vhaf.data.dataset import read_corpora
from vhaf.data.notes import Notes
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, read_rows
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.errors import InputError

ROWS = [("- café is slow", ["battery#negative", "cost#positive"]), *judged_rows(60)]
TEXT, PRESENT = ROWS[0][0], "battery#negative; cost#positive"


def write_sheet(path, rows, encoding="utf-8"):
    """Each row is a text, its present labels and the corrected ones."""
    header = ["file", "row", "text", "present_labels", "corrected_labels", "proposed_labels", "sentiment"]
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([header, *(["rows.csv", 2, *row, "display", "neutral"] for row in rows)])
    return path


def split(source, **options):
    return RowSplit.load(source, SplitOptions(), ReadOptions(**options))


def labels(rows):
    return {text: judgement_of(rows, row) for row, text in enumerate(rows.texts)}


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return write_csv(tmp_path / "data" / "rows.csv", ROWS)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("display#neutral", {"display": "neutral"}),
        ("Battery (pos), COST", {"battery": "positive", "cost": "positive"}),
        ("battery\ndisplay", {"battery": "negative", "display": ""}),
        ("None", {}),
    ],
)
def test_a_correction_replaces_the_labels_of_its_row_alone(data, typed, meant):
    before = labels(split(data).all_rows)
    write_sheet(data.with_name("doubts.csv"), [(f"'{TEXT}", PRESENT, typed)])
    for source in data, data.parent:
        assert labels(split(source).all_rows) == before | {TEXT: meant}


def test_the_text_may_have_other_punctuation(data):
    write_sheet(data.with_name("doubts.csv"), [("“Café is slow…”", PRESENT, "none")])
    assert labels(split(data).all_rows)[TEXT] == {}


@pytest.mark.parametrize("typed", ["", " ", "?", "-", PRESENT])
def test_an_untouched_or_confirmed_row_changes_nothing(data, typed):
    before = split(data.parent)
    write_sheet(data.with_name("doubts.csv"), [(TEXT, PRESENT, typed)])
    after = split(data.parent)
    assert (after.fingerprint(), labels(after.all_rows)) == (before.fingerprint(), labels(before.all_rows))


@pytest.mark.parametrize("has_test_file", [False, True])
def test_corrections_move_no_row_and_reach_the_test_rows_only_after_the_test(data, has_test_file):
    if has_test_file:
        write_csv(data.with_name("test.csv"), ROWS[40:])
        write_csv(data.rename(data.with_name("train.csv")), ROWS[:40])
    before = split(data.parent)
    old = labels(before.all_rows)
    new = {text: {"cost": "neutral"} for text in [*before.test.texts[::2], *before.folds.rows.texts[::2]]}
    write_sheet(data.with_name("doubts.csv"), [(text, as_cell(old[text]), "cost#neutral") for text in new])
    after = split(data.parent)
    assert labels(after.test) == labels(before.test)
    assert np.array_equal(after.folds.fold_R, before.folds.fold_R)
    assert labels(after.folds.rows) == {text: (old | new)[text] for text in before.folds.rows.texts}
    assert labels(after.all_rows) == old | new


def test_a_corrected_test_row_makes_another_search(data):
    before = split(data)
    write_sheet(
        data.with_name("doubts.csv"), [(before.test.texts[0], as_cell(judgement_of(before.test, 0)), "none")]
    )
    assert split(data).fingerprint() != before.fingerprint()


def test_a_sheet_elsewhere_is_named_and_is_never_scored_on(data, tmp_path):
    sheet = write_sheet(tmp_path / "a, b.csv", [(TEXT, PRESENT, "none")])
    assert labels(split(data).all_rows)[TEXT]
    assert not labels(split(data, corrections=str(sheet)).all_rows)[TEXT]
    assert "a,b.csv" in split(data, corrections="a,b.csv").notes[-1]
    with pytest.raises(InputError, match="would flatter it"):
        read_rows(data, ReadOptions(corrections=str(sheet)))
    with pytest.raises(InputError, match="neither train nor test"):
        read_rows(sheet, ReadOptions(labels_column="corrected_labels"))
    assert labels(read_rows(write_csv(tmp_path / "beside.csv", ROWS)))[TEXT]


def test_labels_that_were_changed_in_the_data_since_win(data):
    write_sheet(data.with_name("doubts.csv"), [(TEXT, "battery#positive; cost", "none"), ("gone", "x", "y")])
    found = split(data)
    assert set(labels(found.all_rows)[TEXT]) == {"battery", "cost"}
    assert any(
        "not those of the data, left out: 2 (first: doubts.csv, row 2)" in each for each in found.notes
    )


@pytest.mark.parametrize("typed", ["ok", "batery", "battery#postive"])
def test_a_word_that_is_no_label_is_refused_with_its_row(data, typed):
    write_sheet(data.with_name("doubts.csv"), [(TEXT, PRESENT, typed)])
    with pytest.raises(InputError, match=f"doubts.csv, row 2: '{typed}' is no label"):
        split(data)


def test_two_sheets_must_agree(data):
    for name, typed in ("a.csv", "none"), ("b.csv", ""), ("c.csv", "cost"):
        write_sheet(data.with_name(name), [(TEXT, PRESENT, typed)])
    with pytest.raises(InputError, match=r"a\.csv, row 2 and c\.csv, row 2"):
        split(data)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_sheet_in_another_encoding_is_not_overlooked(data, encoding):
    write_sheet(data.with_name("doubts.csv"), [(TEXT, PRESENT, "none")], encoding)
    with pytest.raises(InputError, match=r"doubts\.csv.*save it as UTF-8") as refused:
        split(data)
    assert "--encoding" not in str(refused.value)


def test_a_workbook_with_a_copy_of_its_tab_is_not_overlooked(data):
    book = openpyxl.Workbook()
    book.active.append(["text", "present_labels", "corrected_labels"])
    book.active.append([TEXT, PRESENT, "none"])
    book.copy_worksheet(book.active)
    book.save(sheet := data.with_name("doubts.xlsx"))
    for use in lambda: split(data), lambda: has_corrections(sheet):
        with pytest.raises(InputError, match=r"doubts\.xlsx.*in one tab"):
            use()


def test_a_class_that_was_only_a_mistake_is_dropped(data):
    write_csv(data, [*ROWS, ("the screen", ["monitor"])])
    write_sheet(data.with_name("doubts.csv"), [("the screen", "monitor", "display")])
    assert split(data).all_rows.classes == ["battery", "cost", "display"]


def test_episodes_say_that_they_leave_the_sheet_out(data):
    write_sheet(data.with_name("doubts.csv"), [("another", "cost", "display")])
    assert len(read_corpora(data.parent, reader := Reader())["train"]) == len(ROWS)
    assert "doubts.csv" in reader.notes.lines()[0]


NAMES = ["FOOD#QUALITY", "a, b", "c; d", "=sum", "false positive", "007", "[old]", "服务"]


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(["", "negative", "neutral"]), max_size=3))
def test_a_cell_of_the_sheet_reads_as_it_was_meant(tmp_path_factory, judgement):
    sheet = write_sheet(tmp_path_factory.mktemp("cell") / "a.csv", [("text", "none", as_cell(judgement))])
    rows = Rows.of([("text", [])], NAMES)
    assert read_corrections([sheet], rows, ReadOptions(), Notes()) == {"text": judgement}
