import numpy as np
import pytest

from tests.vhaf.data.exported import grid, lines
from tests.vhaf.data.test_questions import offered
from tests.vhaf.training.cases import FILLERS, KEYWORDS, keyword_rows, write_csv
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.data.rows import Rows
from vhaf.errors import InputError

ROWS = keyword_rows(500, share=0.4)
DONE, WAITING = ROWS[:150], [(text, []) for text, _ in ROWS[150:]]
BACKGROUND = [(" ".join(np.random.default_rng(at).choice(FILLERS, 9)), []) for at in range(300)]


def read(folder, rows, **options):
    return read_labelled(write_csv(folder / "rows.csv", rows), ReadOptions(**options))


def shuffled(rows):
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]


def test_the_rest_of_a_half_labelled_sheet_is_left_out(tmp_path):
    assert read(tmp_path, DONE + WAITING) == DONE[: max(at for at, row in enumerate(DONE) if row[1]) + 1]
    assert len(read(tmp_path, DONE + WAITING, blank_rows="none")) == len(ROWS)


@pytest.mark.parametrize("rows", [ROWS, DONE + BACKGROUND, shuffled(DONE + BACKGROUND)])
def test_rows_that_have_no_class_stay(rows, tmp_path):
    assert read(tmp_path, rows) == rows


@pytest.mark.parametrize("rows", [shuffled(DONE + WAITING), DONE + WAITING[:60]])
def test_where_they_could_be_either_it_asks(rows, tmp_path):
    with pytest.raises(InputError, match=r"--blank-rows unlabelled if .* --blank-rows none if"):
        read(tmp_path, rows)
    assert read(tmp_path, rows, blank_rows="unlabelled") == [row for row in rows if row[1]]


def test_where_a_file_writes_none_its_blank_rows_wait(tmp_path):
    rows = [("a", ["food"]), ("b", ["None"]), ("c", []), ("d", ["price"])]
    assert read(tmp_path, rows) == [("a", ["food"]), ("b", []), ("d", ["price"])]
    assert ("b", ["None"]) in read(tmp_path, [*rows, *((text, ["None", "food"]) for text in "efg")])
    (marks := tmp_path / "marks.csv").write_text("text,food,price\na,1,0\nb,0,0\nc,,\nd,0,1\n")
    assert read_labelled(marks) == read(tmp_path, rows)


@pytest.mark.parametrize(
    "file", ["semeval16/ABSA16_Laptops_Train_SB1_v2.xml", "semeval16-restaurants/train.xml"]
)
def test_real_corpora_need_no_flag_whole_or_half_labelled(file, shared, tmp_path):
    rows = read_labelled(shared / "data" / file)
    assert read(tmp_path, rows) == rows
    half = Rows.of(read(tmp_path, rows[:250] + [(text, []) for text, _ in rows[250:]]), [])
    assert 240 <= len(half) <= 250


NAMES = sorted(KEYWORDS)
WRITTEN = {
    "lists.jsonl": lambda rows: lines({"text": text, "label": own} for text, own in rows),
    "zeros.csv": lambda rows: grid(
        [["text", *NAMES], *([t, *(int(n in own) for n in NAMES)] for t, own in rows)]
    ),
    "dashes.csv": lambda rows: grid([["text", "labels"], *([t, ";".join(own) or "-"] for t, own in rows)]),
    "assigned.csv": lambda rows: grid(
        [["text", "labels", "coder"], *([t, ";".join(own), "Kim"] for t, own in rows)]
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_what_a_tool_writes_is_judged_as_blanks_are(save, tmp_path, name):
    for rows in DONE + WAITING, ROWS, DONE + BACKGROUND:
        assert read_labelled(save(name, WRITTEN[name](rows))) == read(tmp_path, rows)
    path = save(name, WRITTEN[name](shuffled(DONE + WAITING)))
    with pytest.raises(InputError, match="--blank-rows unlabelled"):
        read_labelled(path)
    assert all(own for _, own in read_labelled(path, ReadOptions(blank_rows="unlabelled")))


def test_a_sheet_that_was_only_begun_or_labelled_in_patches(tmp_path):
    begun = [row for row in DONE if row[1]][:19]
    assert read(tmp_path, begun + WAITING) == begun
    patches = read(tmp_path, DONE[:50] + WAITING[:200] + DONE[50:] + WAITING[200:])
    assert set(dict(patches)) <= set(dict(DONE))
    with pytest.raises(InputError, match="--blank-rows"):
        read(tmp_path, shuffled(begun + WAITING))


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        (["none", "cost"], ["cost"]),
        (["none"], []),
        (["-"], []),
        (["skip"], None),
        (["?"], None),
        (["n/a"], None),
    ],
)
def test_one_slip_is_no_class_and_changes_no_other_row(tmp_path, slip, meant):
    explicit = [(text, own or ["none"]) for text, own in ROWS]
    for rows in ROWS, explicit:
        is_left_out = meant is None or (slip == ["-"] and rows is explicit)
        assert read(tmp_path, [*rows, ("odd", slip)]) == ROWS + [("odd", meant)] * (not is_left_out)


@pytest.mark.parametrize("odd", [[("odd", ["batery"])], [(text, ["skip"]) for text in "abc"]])
def test_a_doubtful_label_is_asked_about(tmp_path, odd):
    with pytest.raises(InputError, match="row 502") as caught:
        read(tmp_path, ROWS + odd)
    assert [read(tmp_path, ROWS + odd, **answer) for answer in offered(caught.value)] == [ROWS, ROWS + odd]
