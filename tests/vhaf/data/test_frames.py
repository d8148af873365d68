import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from tests.vhaf.training.cases import KEYWORDS, judged_rows, keyword_rows, write_csv
from vhaf.data.frames import as_file, labelled
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_rows
from vhaf.errors import InputError

ROWS, CLASSES = keyword_rows(40), list(KEYWORDS)
TEXTS, LISTS = map(list, zip(*ROWS, strict=True))
MATRIX = np.array([[name in own for name in CLASSES] for own in LISTS], int)
INDEX = [7, 7, *range(38, 0, -1)]


def read(y, classes=None, texts=TEXTS):
    given = labelled(texts, y, classes)
    with as_file(given.frame) as path:
        return read_rows(path, ReadOptions.parse(given.options))


COLUMNS = {
    "lists": LISTS,
    "a generator of tuples": (tuple(own) for own in LISTS),
    "sets under any index": pd.Series(map(set, LISTS), INDEX),
    "arrays, as from Parquet": pa.table({"y": LISTS}).to_pandas().y,
    "Arrow's lists": pd.Series(LISTS, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
    "lists and None": [own or None for own in LISTS],
    "commas and NaN": pd.Series([", ".join(own) or np.nan for own in LISTS], INDEX),
    "semicolons and NA": pd.Series([";".join(own) or None for own in LISTS], dtype="string"),
    "categories": pd.Series(["|".join(own) or None for own in LISTS], dtype="category"),
    "printed lists": np.array(list(map(str, LISTS))),
    "lists and text": [own if at % 2 or not own else ";".join(own) for at, own in enumerate(LISTS)],
    "a frame of one column": pd.DataFrame({"y": LISTS}, INDEX),
    "a column for each label": pd.DataFrame(dict(enumerate(own)) for own in LISTS).add_prefix("label "),
    "one-hot": pd.DataFrame(MATRIX, INDEX, CLASSES),
    "nullable booleans": pd.DataFrame(MATRIX, INDEX, CLASSES).astype("boolean"),
}
MATRICES = [
    MATRIX,
    MATRIX > 0,
    MATRIX * 1.0,
    MATRIX.tolist(),
    sparse.csr_matrix(MATRIX),
    pd.Series([*MATRIX]),
]


@pytest.mark.parametrize(
    ("y", "classes"),
    [*(pytest.param(y, None, id=name) for name, y in COLUMNS.items()), *((y, CLASSES) for y in MATRICES)],
)
def test_labels_read_the_same_however_they_are_held(y, classes):
    rows = read(y, classes)
    assert (rows.texts, rows.classes) == (TEXTS, CLASSES)
    np.testing.assert_array_equal(rows.labels_RN, MATRIX)


def test_polarities_are_those_of_the_same_file(tmp_path):
    rows = judged_rows(40)
    texts, lists = map(list, zip(*rows, strict=True))
    expected = read_rows(write_csv(tmp_path / "rows.csv", rows)).polarity_RN
    objects = [dict([own[0].split("#")]) for own in lists]
    for y in lists, [own[0] for own in lists], objects, pd.DataFrame(objects, INDEX):
        np.testing.assert_array_equal(read(y, texts=texts).polarity_RN, expected)


def test_a_matrix_is_taken_as_it_stands():
    names, y = ["text", "a, b", "food_positive", "food_negative", "skip"], np.zeros((40, 5))
    y[:5], y[5, 0] = np.eye(5), np.nan
    rows = read(pd.DataFrame(y, columns=names)).of_classes(names)
    np.testing.assert_array_equal(rows.labels_RN, y == 1)
    np.testing.assert_array_equal(rows.unknown_RN, np.isnan(y))
    assert read(MATRIX).classes == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (TEXTS, "give a path or a data frame"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "two columns called 'text'"),
        (pd.DataFrame({"text": ["a"], "photo": [b"\xff\xd8"]}), "give only the columns"),
    ],
)
def test_what_cannot_be_a_table_is_refused(frame, cause):
    with pytest.raises(InputError, match=cause), as_file(frame):
        pass


def test_texts_stay_text():
    odd = ['a "b" \\', "=1+1\nand more", "很好 👍", "a\u2028b"]
    rows = read(LISTS, texts=[*odd, *TEXTS[4:]])
    assert rows.texts[:4] == ['a "b" \\', "=1+1 and more", "很好 👍", "a b"]


@pytest.mark.parametrize(
    ("y", "classes", "cause"),
    [
        (None, None, "give the labels of each text"),
        ("labels", None, "give the labels of each text"),
        (LISTS[1:], None, "40 texts, and labels for 39"),
        (MATRIX * 0.7, None, "only 0 and 1"),
        (MATRIX * 2, None, "only 0 and 1"),
        (MATRIX, ["a", "b"], "3 columns, and classes has 2"),
        (LISTS, CLASSES, "no such matrix"),
        (MATRIX, ["a", "b", "none"], "'none' would be read as no class"),
        (MATRIX, ["a", "b", "c#positive"], "'c#positive' would be read as the class 'c'"),
        (MATRIX, ["a", "b", "B"], "'B' would be read as the class 'b'"),
        (MATRIX, ["a", "b", "b"], "'b' would be read"),
        ([*LISTS[:-1], ["batery"]], None, "^the data frame, row 40: the label 'batery' may be a slip"),
    ],
)
def test_what_cannot_be_labels_is_refused(y, classes, cause):
    with pytest.raises(InputError, match=cause):
        read(y, classes)
