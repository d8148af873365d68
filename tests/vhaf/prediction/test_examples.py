import pytest

from vhaf.errors import InputError
from vhaf.prediction.examples import MAX_CLASSES, MAX_EXAMPLES_PER_CLASS, MAX_ROWS, Examples


def row(text, *labels):
    return {"text": text, "labels": list(labels)}


TWO = [row("x", "a"), row("y", "b")]


def test_repeated_sentences_merge_and_unlabelled_ones_stay():
    examples = Examples.parse([row("z"), *TWO, row(" x ", "b"), row(""), {"text": "w", "labels": None}])
    assert examples.texts == ["w", "x", "y", "z"]
    assert examples.labels_RN.tolist() == [[0, 0], [1, 1], [0, 1], [0, 0]]
    assert [examples.as_support_set().examples(index) for index in (0, 1)] == [["x"], ["x", "y"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([row("x")], "has no labels"),
        ([row("x", "a"), row("y", "a"), row("z")], "only the class 'a'"),
        ("support.csv", "must be a list"),
        ([*TWO, {"text": "z"}], "row 3 must have the form"),
        ([row(7, "a")], "text must be a string"),
        ([{"text": "x", "labels": "a"}], "must be a list of names"),
        ([row("x", " ")], "a label must be a name"),
        ([*TWO, row(" ", "a")], "row 3 has labels but no text"),
        ([row(str(number)) for number in range(MAX_ROWS + 1)], "over the limit"),
        ([row("x", *map(str, range(MAX_CLASSES + 1)))], "classes, over the limit"),
        ([*TWO, *(row(str(number), "a") for number in range(MAX_EXAMPLES_PER_CLASS))], "the class 'a' has"),
    ],
)
def test_a_bad_support_set_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        Examples.parse(rows)


def test_descriptions_that_are_blank_or_of_other_classes_are_ignored():
    assert Examples.parse(TWO, {"a": "first", "b": " ", "c": "third"}).descriptions == {"a": "first"}


@pytest.mark.parametrize("descriptions", [["a"], {"a": 1}])
def test_bad_descriptions_are_refused(descriptions):
    with pytest.raises(InputError, match="description"):
        Examples.parse(TWO, descriptions)
