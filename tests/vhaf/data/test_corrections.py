"""Predictions that were corrected by hand, and rows that a second file labels differently."""

import pytest

from vhaf.data.columns import TEXT
from vhaf.data.formats import open_table
from vhaf.data.options import DEFAULTS
from vhaf.data.predicted import read_predicted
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
