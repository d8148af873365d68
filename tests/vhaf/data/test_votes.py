"""Rows that several people labelled, or that were labelled one class at a time."""

import json

import pytest

from tests.vhaf.data.exported import annotation, grid, lines, task
from vhaf.data.readers import Reader, read_labelled, read_rows


def read_with_unknown(path):
    return read_labelled(path), read_rows(path).unknown


@pytest.mark.parametrize("is_flat", [False, True])
def test_most_people_decide_a_tie_is_unknown_and_disagreement_is_counted(save, is_flat):
    said = {"one": [["a", "b"], ["a"], ["a", "c"]], "two": [["b", "a"], ["b"]], "three": [["a"], ["a"]]}
    nested = [task(text, *(annotation(own, at + 1) for at, own in enumerate(said[text]))) for text in said]
    flat = [
        {"text": text, "labels": own, "rater_id": at} for text in said for at, own in enumerate(said[text])
    ]
    path, reader = save("a.jsonl", lines(flat if is_flat else nested)), Reader()
    assert read_with_unknown(path) == (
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
    assert read_with_unknown(path) == ([("x", ["a"]), ("y", ["b"])], {"x": {"b"}})


@pytest.mark.parametrize("form", ["json", "csv", "edited later"])
def test_a_persons_correction_replaces_their_first_answer(save, form):
    answers = [(["a", "b"], "2024-05-01T10:00:00Z"), (["c"], "2024-05-02T10:00:00Z")]
    nested = [annotation(labels, updated_at=time) for labels, time in answers]
    flat = [[at, 1, json.dumps({"choices": own}), time, "x"] for at, (own, time) in enumerate(answers, 1)]
    path = (
        save("a.csv", grid([["annotation_id", "annotator", "about", "updated_at", "text"], *flat]))
        if form == "csv"
        else save("a.json", json.dumps([task("x", *nested[:: 1 if form == "json" else -1])]))
    )
    assert read_labelled(path) == [("x", ["c"])]


def test_a_persons_rows_of_one_label_each_add_up(save):
    path = save("a.csv", "text,label,rater\nx,a,kim\nx,b,kim\ny,c,kim\n")
    assert read_labelled(path) == [("x", ["a", "b"]), ("y", ["c"])]
