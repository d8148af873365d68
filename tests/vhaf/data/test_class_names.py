"""Which columns and cells are classes, and what they are called."""

import json

import pytest

from tests.vhaf.data.exported import NAMES, ROWS, VECTORS, each, grid, ids, lines, polarities
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, read_labelled
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.errors import InputError


def test_polarities_are_no_classes_when_their_columns_are_named(save):
    path = save("a.csv", polarities("neg", "neut"))
    assert read_labelled(path, ReadOptions(labels_column="food,price,wifi", absent="neut")) == ROWS
    assert all(labels == NAMES for _, labels in read_labelled(path, ReadOptions(absent="none")))


def test_a_slip_among_polarities_is_named_and_loses_no_column(save):
    content = polarities("pos", "neut") + "More,neg,neg,neg\r\nAnd more,pso,NEG.,neut\r\n"
    with pytest.raises(InputError, match="row 7: 'pso' is no polarity"):
        read_labelled(save("a.csv", content), ReadOptions(absent="neut"))


@pytest.mark.parametrize(
    "options",
    [
        {"labels_column": "b,a, c"},
        {"labels_column": '"a, c",b'},
        {"ignore_columns": "x, y"},
        {"labels_column": "3-"},
    ],
)
def test_any_column_can_be_named_or_left_out(save, options):
    path = save("a.csv", 'text,"x, y","a, c",b\none,1,1,0\ntwo,1,0,1\n')
    assert read_labelled(path, ReadOptions(**options)) == [("one", ["a, c"]), ("two", ["b"])]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.txt", "food\nprice\nwifi\n"),
        ("n.csv", "id,name\n2,wifi\n0,food\n1,price\n"),
        ("n.json", json.dumps(NAMES)),
        ("n.json", '{"food": 0, "price": 1, "wifi": 2}'),
        ("n.json", json.dumps({"id2label": dict(enumerate(NAMES))})),
    ],
)
def test_a_names_file_names_numbers_and_positions(save, name, content):
    options = ReadOptions(class_names=str(save(name, content)))
    numbers = save("a.jsonl", lines(each(lambda t, own: {"text": t, "labels": ids(own)})))
    assert read_labelled(numbers, options) == read_labelled(save("b.jsonl", VECTORS), options) == ROWS
    with pytest.raises(InputError, match="no name for 2"):
        read_labelled(numbers, ReadOptions(class_names="food,price"))


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["a;b", "a;b", "b;a"], "every sentence has every class"),
        (["a", "b", "a#b"], "--label-separator '#'"),
        (["0", "1", "2"], "--class-names"),
        ([f"x{number}" for number in range(60)], "as ids would"),
        (["A#B", "A#C", "neutral"], None),
    ],
)
def test_a_result_that_looks_wrong_is_said(save, cells, warning):
    reader = Reader()
    rows = [(f"row {at}", cell) for at, cell in enumerate(cells)]
    reader.sentences([save("a.csv", grid([["text", "labels"], *rows]))])
    assert [warning in each for each in reader.notes.warnings] == [True] * bool(warning)


@pytest.mark.parametrize("way", ["saved", "parquet", "by name"])
def test_a_hugging_face_data_set_has_its_class_names(tmp_path, monkeypatch, way):
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(
        text=datasets.Value("string"), labels=datasets.List(datasets.ClassLabel(names=NAMES))
    )

    def part(name):
        rows = [{"text": f"{text} {name} {n}", "labels": ids(own)} for text, own in ROWS for n in range(5)]
        return datasets.Dataset.from_list(rows, features)

    parts = datasets.DatasetDict(train=part("a"), validation=part("b"), test=part("c"))
    if way == "saved":
        parts.save_to_disk(tmp_path / "set")
    for name, rows in parts.items() if way != "saved" else ():
        rows.to_parquet(tmp_path / "set" / f"{name}.parquet")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    split = RowSplit.load(f"{'hf:' * (way == 'by name')}{tmp_path / 'set'}", SplitOptions())
    assert (split.test.classes, split.test.labels_RN.sum(0).tolist()) == (NAMES, [5, 10, 5])
    assert all(" c " in text for text in split.test.texts)
