import json
from pathlib import Path

import pandas as pd
import pytest

from tests.vhaf.training.cases import judged_rows, write_csv

TABLE = {
    "text": ["<script>alert(1)</script>", "b", "c", "d", ""],
    "shop": ["x", "X", "y", None, "y"],
    "polarity_size": ["negative", "mixed", None, "negative", None],
    "polarity_<b>fit": ["positive", None, "neutral", None, None],
}


def write(dates=None):
    pd.DataFrame(TABLE | ({"Review date": dates} if dates else {})).to_csv("labelled.csv", index=False)
    return "labelled.csv"


def test_it_counts_what_predict_wrote(vhaf, judging_model):
    source = write_csv(Path("rows.csv"), judged_rows(60, seed=2))
    said = [
        json.loads(line)["polarity"]
        for line in vhaf("predict", judging_model, source, "--json").out.splitlines()
    ]
    vhaf("predict", judging_model, source, "--out", "labelled.xlsx")
    found = json.loads(vhaf("summary", "labelled.xlsx", "--json").out)["aspects"]["cost"]["criticised"]
    assert found["rows"] == sum(own.get("cost") == "negative" for own in said) > 0
    assert found["low"] < found["share"] == found["rows"] / 60 < found["high"]
    assert "pairs" in vhaf("score", judging_model, source).out


def test_mixed_counts_on_both_sides_and_text_stays_text(vhaf):
    found = json.loads(vhaf("summary", write(), "--by", "shop", "--json").out)
    assert [own["rows"] for own in found["aspects"]["size"].values()] == [3, 1, 3]
    assert found["aspects"]["size"]["criticised"]["low"] == pytest.approx(0.3006, abs=1e-3)
    assert [(each["group"], each["rows"]) for each in found["groups"]] == [("(blank)", 1), ("x", 2), ("y", 1)]
    assert "75.0%" in vhaf("summary", "labelled.csv", "--by", "shop").out
    page = Path("labelled.summary.html").read_text()
    assert "&lt;script&gt;alert" in page and "<script" not in page and "<b>fit" not in page


@pytest.mark.parametrize(
    "dates",
    [
        ["2026-01-02", "2026-01-31T23:30:00-05:00", "2026-02-01 08:00", None, None],
        ["02.01.2026", "31.01.2026", "01.02.2026", None, None],
        ["1/2/2026", "1/31/2026", "2/1/2026", None, None],
        ["Jan 2, 2026", "31 January 2026", "Feb 1, 2026", None, None],
    ],
)
def test_dates_as_people_write_them_give_the_same_months(dates, vhaf):
    found = json.loads(vhaf("summary", write(dates), "--per", "month", "--json").out)["groups"]
    assert [(each["period"], each["rows"]) for each in found] == [
        ("(blank)", 1),
        ("2026-01", 2),
        ("2026-02", 1),
    ]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["1/2/2026"] * 5, "the day or the month"),
        (["soon"] * 5, "row 2: 'soon' is no date"),
        (None, "no date column"),
    ],
)
def test_dates_that_cannot_be_read_are_named(dates, cause, vhaf):
    assert cause in vhaf("summary", write(dates), "--per", "month", status=2).err


def test_a_table_without_polarity_is_refused(vhaf):
    assert "no column polarity_" in vhaf("summary", write_csv(Path("a.csv"), [("a", ["b"])]), status=2).err


def test_the_examples_are_the_sentences_behind_the_labels(vhaf, judging_model):
    source = write_csv(
        Path("rows.csv"),
        [("the a was it good battery! so it is bad screen! we had good screen! we is for so bad price", [])],
    )
    vhaf("predict", judging_model, source, "--sentences", "--out", "labelled.csv")
    examples = json.loads(vhaf("summary", "labelled.csv", "--json").out)["examples"]
    assert examples["cost"] == {"praised": [], "criticised": ["we is for so bad price"]}
