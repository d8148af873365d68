import pytest

from vhaf.data.limits import MAX_OWN_CLASSES
from vhaf.errors import InputError
from vhaf.prediction.examples import parse_examples


def row(text, *labels):
    return {"text": text, "labels": list(labels)}


TWO = [row("x", "a"), row("y", "b")]


def test_repeated_sentences_merge_and_unlabelled_ones_stay():
    examples = parse_examples([row("z"), *TWO, row(" x ", "b"), row(""), {"text": "w", "labels": None}])
    assert examples.texts == ["w", "x", "y", "z"]
    assert examples.labels_RN.tolist() == [[0, 0], [1, 1], [0, 1], [0, 0]]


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
        ([row(str(number)) for number in range(11)], "over the limit of 10 "),
        ([row("x", *map(str, range(MAX_OWN_CLASSES + 1)))], "classes, over the limit"),
    ],
)
def test_a_bad_support_set_is_refused(rows, message, monkeypatch):
    monkeypatch.setattr("vhaf.prediction.examples.MAX_OWN_ROWS", 10)
    with pytest.raises(InputError, match=message):
        parse_examples(rows)


def test_a_description_makes_a_class_of_which_no_row_says_anything():
    examples = parse_examples(TWO, {"A": "first", "b": " ", "c": "third"})
    assert (examples.classes, examples.descriptions) == (["a", "b", "c"], {"a": "first", "c": "third"})
    assert examples.unknown_RN.tolist() == [[0, 0, 1], [0, 0, 1]]


def test_a_huge_set_is_thinned_but_not_in_its_rare_classes(monkeypatch):
    monkeypatch.setattr("vhaf.prediction.examples.FITTED_ROWS", 20)
    examples = parse_examples([*(row(f"text {number}", "a") for number in range(200)), row("y", "b")])
    assert examples.labels_RN.sum(0).tolist() == [19, 1]


@pytest.mark.parametrize("descriptions", [["a"], {"a": 1}])
def test_bad_descriptions_are_refused(descriptions):
    with pytest.raises(InputError, match="description"):
        parse_examples(TWO, descriptions)
