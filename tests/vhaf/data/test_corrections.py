"""Predictions that were corrected by hand, and rows that a second file labels differently."""

import csv

import pytest

from tests.vhaf.data.exported import grid
from tests.vhaf.data.test_questions import offered
from vhaf.data.columns import TEXT
from vhaf.data.formats import open_table
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.predicted import read_predicted
from vhaf.data.readers import Reader, merged_rows, polarities_of
from vhaf.errors import InputError

CORRECTED = """text,labels,polarity_food,polarity_service
The waiter was rude,service#negative,negative,
Lovely pasta,food,positive,
Cold soup and a long wait,"Food#neg, service",positive,negative
We came on Monday,,positive,
We left at ten,none,,neutral
No signal but fine bread,food; wifi,mixed,
"""
MEANT = [
    {"service": "negative"},
    {"food": "positive"},
    {"food": "negative", "service": "negative"},
    {},
    {},
    {"food": "mixed", "wifi": ""},
]


def predicted(path):
    return [labels for _, labels in read_predicted(open_table(path, DEFAULTS, [TEXT]))]


def test_the_corrected_labels_decide(save):
    assert predicted(save("a.csv", CORRECTED)) == MEANT
    with pytest.raises(InputError, match="row 3: 'tasty'"):
        predicted(save("a.csv", CORRECTED.replace("food,positive", "food,tasty")))


def test_the_latest_prediction_counts_and_polarities_stand_in_for_deleted_labels(save):
    again = 'text,labels,predicted_labels,"polarity_a, b"\nFine,c,"a, b",positive\n'
    assert predicted(save("a.csv", again)) == [{"a, b": "positive"}]
    assert predicted(save("a.csv", "text,polarity_a,polarity_b\nFine,,neg\n")) == [{"b": "negative"}]


def said(paths, **options):
    files = Reader(ReadOptions(**options)).sentences(paths)
    polarities = polarities_of(files)
    return {text: {n: polarities.get(text, {}).get(n, "") for n in own} for text, own in merged_rows(files)}


def test_corrected_predictions_are_training_data(save):
    assert list(said([save("a.csv", CORRECTED)]).values()) == MEANT
    header, *rows = (row[::-1] for row in csv.reader(CORRECTED.splitlines()))
    assert list(said([save("a.csv", grid([map(str.upper, header), *rows]))]).values()) == MEANT


def test_the_sentence_behind_a_label_is_not_the_text(save):
    path = save(
        "a.csv", "Remarks,labels,sentences\nWe sat down. The soup was cold.,food,food: The soup was cold.\n"
    )
    assert said([path]) == {"We sat down. The soup was cold.": {"food": ""}}


def test_predictions_beside_the_users_own_labels_are_not(save):
    path = save("a.csv", "text,labels,predicted_labels,polarity_a\nFine,a,a,negative\nPoor,b,a,positive\n")
    assert said([path]) == {"Fine": {"a": ""}, "Poor": {"b": ""}}
    assert said([path], labels_column="predicted_labels") == {
        "Fine": {"a": "negative"},
        "Poor": {"a": "positive"},
    }


FIRST = "text,labels\nSlow waiter,food#negative\nNice soup,food#positive\n"


@pytest.mark.parametrize(
    ("cell", "meant"),
    [("staff#neg", {"staff": "negative"}), ("food#pos", {"food": "positive"}), ("none", {})],
)
@pytest.mark.parametrize("name", ["a.csv", "z, final.csv"])
def test_the_user_says_which_of_two_files_is_right(save, name, cell, meant):
    paths = sorted([save("first.csv", FIRST), save(name, f"text,labels\nSlow waiter,{cell}\n")])
    with pytest.raises(InputError, match="label 1 sentence differently") as caught:
        said(paths)
    later, earlier, both = (said(paths, **answer)["Slow waiter"] for answer in offered(caught.value))
    assert (later, earlier, set(both)) == (meant, {"food": "negative"}, {"food", *meant})


def test_files_that_agree_or_are_parts_of_one_table_get_no_question(save):
    assert said([save("a.csv", FIRST), save("b.csv", "text,labels\nNice soup,food\n")]) == said(
        [save("a.csv", FIRST)]
    )
    parts = [save("part-0.csv", FIRST), save("part-1.csv", "text,labels\nNice soup,price\n")]
    assert set(said(parts)["Nice soup"]) == {"food", "price"}
