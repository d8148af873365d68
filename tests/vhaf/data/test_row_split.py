import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.vhaf.training.cases import keyword_rows, split_of, write_csv
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.data.stratify import stratified
from vhaf.errors import InputError


def load(source, **options):
    return RowSplit.load(str(source), SplitOptions(**options))


def random_rows(count, shares, seed=0):
    labels = np.random.default_rng(seed).random((count, len(shares)), np.float32) < shares
    return Rows([str(n) for n in range(len(shares))], [f"row {n}" for n in range(count)], labels)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.floats(0.01, 0.9), min_size=2, max_size=12), st.integers(0, 100))
def test_each_label_is_shared_out_and_keeps_a_training_row(shares, seed):
    rows = random_rows(300, shares, seed)
    is_test = stratified(rows, [0.8, 0.2], seed) == 1
    counts, tested = rows.labels_RN.sum(0), rows.labels_RN[is_test].sum(0)
    assert (abs(tested - 0.2 * counts) <= 2 + 0.03 * counts).all()
    assert ((tested < counts) | (counts == 0)).all()


def test_the_largest_stated_size_is_split():
    rows = random_rows(100_000, np.geomspace(0.00005, 0.05, 500))
    split = split_of([(text, rows.labels(row)) for row, text in enumerate(rows.texts)])
    assert len(split.folds) == 1
    assert 4500 < len(split.test) < 5500
    assert split.folds.trained.labels_RN.any(0).all()


def test_duplicates_stay_on_one_side():
    rows = keyword_rows(60)
    split = split_of([*rows, *((f"{text.upper()}!", names) for text, names in rows)])
    parts = [set(part.keys_R) for part in (split.test, *map(split.folds.held_out, range(3)))]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 60


def test_few_rows_are_cross_validated_and_many_are_not():
    few, many = split_of(keyword_rows(100)), split_of(keyword_rows(1500))
    assert few.sizes() == {"train": 80, "val": 80, "test": 20, "folds": 3}
    assert len(many.folds) == 1
    assert sum(many.sizes().values()) - 1 == 1500


def test_rare_classes_and_unlabelled_rows_stay_and_order_changes_nothing(tmp_path):
    rows = [*keyword_rows(60), ("a rare one", ["rare"])]
    split = load(write_csv(tmp_path / "a.csv", rows))
    assert len(split.all_rows) == 61
    assert "a rare one" in split.folds.rows.texts
    assert any("kept as background" in note for note in split.notes)
    assert any("no test row" in note and "'rare'" in note for note in split.notes)
    assert load(write_csv(tmp_path / "b.csv", rows[::-1])).fingerprint() == split.fingerprint()


def test_the_users_files_are_the_split_without_what_they_repeat(tmp_path):
    rows = keyword_rows(90)
    shouted = [(text, [name.upper() for name in names]) for text, names in rows[70:]]
    for name, part in ("train", rows[:50]), ("dev", rows[50:70]), ("test", [*shouted, *rows[:2]]):
        write_csv(tmp_path / f"{name}.csv", part)
    split = load(tmp_path)
    assert split.sizes() == {"train": 50, "val": 20, "test": 20, "folds": 1}
    assert split.test.classes == ["battery", "cost", "display"]
    assert "test sentences that train has too, left out of test: 2" in split.notes


def test_files_that_are_split_by_class_are_pooled():
    split = load("sample")
    assert split.test.labels_RN.any(0).all()
    assert split.folds.trained.labels_RN.any(0).all()


def test_two_classes_of_three_rows_are_enough(tmp_path):
    split = load(write_csv(tmp_path / "a.csv", [(f"{name} {n}", [name]) for name in "ab" for n in range(3)]))
    assert split.test.labels_RN.sum(0).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ([("one", ["a"]), ("two", ["b"])], "at least 3 different sentences"),
        ([(f"row {n}", ["a", "b"]) for n in range(30)], "row that lacks it"),
        ([(f"row {n}", ["a"]) for n in range(30)], "only the class 'a'"),
        ([(f"row {n}", [f"class{n}"]) for n in range(501)], "501 classes is over the limit of 500"),
    ],
)
def test_what_cannot_be_searched_is_named(tmp_path, rows, named):
    with pytest.raises(InputError, match=named):
        load(write_csv(tmp_path / "a.csv", rows))


@pytest.mark.parametrize("counts", [(5, 5, 2), (3, 3, 8), (4, 5, 7), (2, 2, 1), (0, 3, 30)], ids=str)
def test_few_rows_with_overlapping_labels_can_be_scored(counts):
    kinds = zip((["a"], ["b"], ["a", "b"]), counts, strict=True)
    split = split_of([(f"{names} {n}", names) for names, count in kinds for n in range(count)])
    assert len(np.unique(split.test.labels_RN, axis=0)) > 1


def test_a_given_test_file_is_never_trained_on_and_needs_labels(tmp_path):
    rows = keyword_rows(60)
    write_csv(tmp_path / "train.csv", rows[:40])
    write_csv(tmp_path / "val.csv", [("other", ["new"]), ("nothing", [])])
    write_csv(tmp_path / "test.csv", rows[40:])
    assert set(load(tmp_path).test.texts) == set(dict(rows[40:]))
    write_csv(tmp_path / "test.csv", [(text, []) for text, _ in rows[40:]])
    with pytest.raises(InputError, match=r"test\.csv: no sentence has a label"):
        load(tmp_path)
