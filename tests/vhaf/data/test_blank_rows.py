import numpy as np
import pytest

from tests.vhaf.training.cases import FILLERS, keyword_rows, write_csv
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
    assert ("b", ["None"]) in read(tmp_path, [*rows, ("e", ["None", "food"])])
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
