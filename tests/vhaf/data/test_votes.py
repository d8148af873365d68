"""Rows that several people labelled, or that were labelled one class at a time."""

import pytest

from tests.vhaf.data.exported import annotation, grid, lines, task
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, read_with_unknown


@pytest.mark.parametrize("is_flat", [False, True])
def test_most_people_decide_a_tie_is_unknown_and_disagreement_is_counted(save, is_flat):
    said = {"one": [["a", "b"], ["a"], ["a", "c"]], "two": [["b", "a"], ["b"]], "three": [["a"], ["a"]]}
    nested = [task(text, *(annotation(own, at + 1) for at, own in enumerate(said[text]))) for text in said]
    flat = [
        {"text": text, "labels": own, "rater_id": at} for text in said for at, own in enumerate(said[text])
    ]
    path, reader = save("a.jsonl", lines(flat if is_flat else nested)), Reader()
    assert read_with_unknown(path, ReadOptions()) == (
        [("one", ["a"]), ("two", ["b"]), ("three", ["a"])],
        {"two": {"a"}},
    )
    reader.sentences([path])
    assert list(reader.notes.counts.items()) == [
        ("sentences that several people labelled", 3),
        ("sentences on which they disagree", 2),
    ]


def test_a_class_that_was_not_asked_about_is_unknown(save):
    answers = [("x", "a", "accept"), ("x", "b", "ignore"), ("y", "b", "accept"), ("y", "a", "reject")]
    path = save("a.csv", grid([["text", "label", "answer"], *answers]))
    assert read_with_unknown(path, ReadOptions()) == ([("x", ["a"]), ("y", ["b"])], {"x": {"b"}})
