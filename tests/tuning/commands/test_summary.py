import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from tests.tuning.launching import ROOT
from tests.vhaf.training.cases import judged_rows, write_csv
from tuning.report.opinions import Report
from vhaf.data.keys import sentence_keys
from vhaf.metrics.serving import left_out_answers
from vhaf.prediction.model_folder import read_fitted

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
    assert "75%" in vhaf("summary", "labelled.csv", "--by", "shop").out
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
        (["in 3 days"] * 5, "row 2: 'in 3 days', in 'Review date', is no date"),
        (None, "no date column"),
    ],
)
def test_dates_that_cannot_be_read_are_named(dates, cause, vhaf):
    assert cause in vhaf("summary", write(dates), "--per", "month", status=2).err


def months(printed):
    return {each["period"]: each["rows"] for each in json.loads(printed.out)["groups"]}


def offers(message):
    return [shlex.split(each.partition(" if ")[0]) for each in message.partition("; pass ")[2].split(" or ")]


def test_an_offered_format_can_be_pasted_and_the_columns_are_named(vhaf):
    command = ["summary", write(["01.03.2026", "02.03.2026", "2026-04-03", "N/A", None]), "--per", "month"]
    day_first, month_first = offers(vhaf(*command, status=2).err)
    assert months(vhaf(*command, *day_first, "--json")) == {"(blank)": 1, "2026-03": 2, "2026-04": 1}
    assert months(vhaf(*command, *month_first, "--json"))["2026-02"] == 1
    assert "the text from 'text', the dates from 'Review date'" in vhaf(*command, *day_first).out


QUARTER = {"2026-01": 1, "2026-02": 1, "2026-03": 1}
EVERYDAY = {
    "iso-and-day-first.csv": {"2026-03": 3, "2026-04": 3},
    "month-and-short-year.csv --date-format MM-YY": {"2025-01": 1, "2025-12": 2, "2026-01": 2, "2026-02": 1},
    "short-year-first.csv --date-format YY-MM-DD": dict.fromkeys(QUARTER, 2),
    "time-of-day-column.csv": QUARTER,
    "reply-date-only-match.csv": QUARTER,
    "date-column-called-at.csv": QUARTER,
    "compact-dates.csv": QUARTER,
    "excel-serials.csv": QUARTER,
    "epoch-seconds.csv": QUARTER,
    "day-first-early-in-month.csv --date-format DD.MM.YYYY": {"2026-03": 4},
    "offsets-across-summer-time.csv": {"2026-01": 2, "2026-04": 1},
    "one-missing-date.csv": {"(blank)": 1, "2026-01": 1, "2026-03": 1},
    "feedback-is-a-flag.tagged.csv": QUARTER,
}


def test_the_shared_everyday_files_get_their_right_answers(vhaf, shared, judging_model):
    folder, monthly = shared / "data" / "everyday", ["--per", "month", "--json"]
    for (name, *flags), right in zip(map(str.split, EVERYDAY), EVERYDAY.values(), strict=True):
        if flags:
            assert flags in offers(vhaf("summary", folder / name, *monthly, status=2).err)
        assert months(vhaf("summary", folder / name, *monthly, *flags)) == right, name
    vhaf("predict", judging_model, folder / "date-cells-and-typed-dates.xlsx", "--exact", "--out", "a.xlsx")
    assert months(vhaf("summary", "a.xlsx", *monthly)) == {"2026-03": 3, "2026-04": 3}


def summary_of(vhaf, content, *flags, **options):
    Path("a.csv").write_text(content)
    printed = vhaf("summary", "a.csv", "--json", *flags, **options)
    return printed.err or json.loads(printed.out)


def counts(found):
    return {name: [each["rows"] for each in own.values()] for name, own in found["aspects"].items()}


def test_a_column_of_flags_is_not_the_text_whatever_its_name(vhaf):
    found = summary_of(vhaf, "remarks,feedback,labels,polarity_bed\nThe bed was soft,1,bed,positive\n,0,,\n")
    assert (found["rows"], found["examples"]["bed"]["praised"]) == (1, ["The bed was soft"])
    assert found["columns"] == {"text": "remarks", "labels": "labels"}


HEADER = "Kommentar,labels,polarity_bed,polarity_breakfast\n"


def test_corrections_count_wherever_they_were_typed(vhaf):
    rows = [
        "another class,breakfast#negative,negative,",
        "another polarity,bed,positive,",
        "typed after the label,Bed#Negative,positive,",
        "label removed,,negative,",
        "no class,none,,positive",
        '"label added","bed, breakfast",negative,',
        "new class,Parking#negative,,",
        "new class again,parking#positive,,",
    ]
    found = summary_of(vhaf, HEADER + "\n".join(rows))
    assert counts(found) == {"bed": [3, 1, 2], "breakfast": [2, 0, 1], "Parking": [2, 1, 1]}
    assert [note.partition(": ")[2] for note in found["notes"]] == [
        "3 (first in row 2)",
        "1 (first in row 7)",
    ]


@pytest.mark.parametrize("slip", ["brekfast#negative", "bed#postive", "skip"])
def test_a_slip_is_named_and_becomes_no_class(vhaf, slip):
    assert "row 3" in summary_of(vhaf, f"{HEADER}fine,bed,positive,\nslipped,{slip},,\n", status=2)


def test_the_latest_labels_count_unless_others_are_named(vhaf):
    content = "text,labels,predicted_labels,polarity_bed\nso so,bed#negative,bed,positive\n"
    assert counts(summary_of(vhaf, content)) == {"bed": [1, 1, 0]}
    assert counts(summary_of(vhaf, content, "--labels-column", "labels")) == {"bed": [1, 0, 1]}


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


def export(aspects=1, branches=("Airport", "Centre", "Harbour"), rise=0.3, recall=1):
    """From November, the first branch has more complaints of the first aspect. Returns the true table."""
    generator, rows = np.random.default_rng(0), 3000
    month, branch = generator.integers(1, 13, rows), generator.choice(branches, rows)
    is_risen = (month >= 11) & (branch == branches[0])
    table = pd.DataFrame({"date": [f"2026-{each:02}-05" for each in month], "branch": branch})
    table["text"] = [f"{'risen' if each else 'usual'} row {row}" for row, each in enumerate(is_risen)]
    tagged = table.copy()
    for name in ["cleanliness", *(f"aspect {each}" for each in range(1, aspects))]:
        draw, share = generator.random(rows), np.where(is_risen & (name == "cleanliness"), rise, 0.04)
        table[f"polarity_{name}"] = true = np.select([draw < share, draw > 0.8], ["negative", "positive"], "")
        is_missed = (true == "negative") & (generator.random(rows) >= recall)
        tagged[f"polarity_{name}"] = np.where(is_missed, "positive", true)
    tagged.to_csv("export.csv", index=False)
    return table


def labelled(table, **more):
    labels = [f"cleanliness#{each}" if each else "none" for each in table["polarity_cleanliness"]]
    pd.DataFrame({"text": table["text"], "labels": labels, **more}).to_csv("checked.csv", index=False)
    return "--labelled", "checked.csv"


MONTHLY = ("summary", "export.csv", "--by", "branch", "--per", "month", "--force")


def test_a_rise_comes_first_with_its_examples(vhaf):
    export()
    found = json.loads(vhaf(*MONTHLY, "--json").out)
    (change,) = found["changes"]
    assert [change[key] for key in ("group", "since", "until")] == ["Airport", "2026-11", None]
    assert [len(found[key]) for key in ("by_group", "by_period", "groups")] == [3, 12, 36]
    first, second, *rest = vhaf(*MONTHLY).out.splitlines()
    assert re.fullmatch(r"▲ Airport, cleanliness: tagged complaints \d% → \d\d% since November 2026", first)
    assert "risen row" in second and "not shares of complaints" in "".join(rest)
    page = Path("export.summary.html").read_text()
    assert page.index("since November 2026") < page.index("by aspect") < page.index("by branch")


def test_a_steady_export_says_so_on_one_screen(vhaf, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    export(aspects=25, branches=[f"支店 {each}" for each in range(20)], rise=0.04)
    lines = vhaf(*MONTHLY).out.splitlines()
    assert lines[0] == "No change stands out from chance."
    assert len(lines) < 24 and max(map(cell_len, lines)) <= 80 and "more aspects" in "".join(lines)


def test_labelled_rows_correct_the_shares(vhaf):
    true = export(recall=0.4)
    share = (true["polarity_cleanliness"] == "negative").mean()
    tags, corrected = (
        json.loads(vhaf(*MONTHLY, "--json", *flags).out)["aspects"]["cleanliness"]["criticised"]
        for flags in ((), labelled(pd.concat([true[:600], true[true["polarity_cleanliness"] == "negative"]])))
    )
    assert tags["high"] < corrected["low"] < share < corrected["high"] and tags["rows"] == corrected["rows"]


def test_a_model_that_finds_no_complaints_is_never_good_news(vhaf):
    true = export(recall=0, rise=0.5)
    assert vhaf(*MONTHLY).out.startswith("No row is tagged as a complaint")
    flags = labelled(pd.concat([true[:600], true[true["polarity_cleanliness"] == "negative"]]))
    printed = vhaf(*MONTHLY, *flags).out
    assert printed.startswith("The model found none of") and "Airport, cleanliness: mentions" in printed
    assert not re.search(r"\b0%", printed + Path("export.summary.html").read_text().partition("<body>")[2])
    own = json.loads(vhaf(*MONTHLY, *flags, "--json").out)["aspects"]["cleanliness"]["criticised"]
    assert own["share"] is None and own["high"] > 0.2


def test_rows_that_would_misstate_the_errors_are_not_used(vhaf):
    true = export()[:400]
    assert "had learnt from them" in vhaf(*MONTHLY, *labelled(true), status=2).err
    reasons = ["drawn at random"] * 100 + ["near the threshold of cleanliness"] * 300
    found = json.loads(vhaf(*MONTHLY, *labelled(true, suggested_because=reasons), "--json").out)
    assert found["model_errors"]["rows"] == 100
    assert "not in the table" in vhaf(*MONTHLY, *labelled(true.assign(text=true["text"] + "x")), status=2).err


def test_the_model_lends_its_left_out_errors_to_its_own_tags_alone(vhaf, judging_model):
    source = write_csv(Path("rows.csv"), judged_rows(60, seed=2))
    vhaf("predict", judging_model, source, "--out", "a.csv")
    command = ["summary", "a.csv", "--json", "--model", judging_model]
    answers = left_out_answers(fitted := read_fitted(judging_model))
    errors = json.loads(vhaf(*command).out)["model_errors"]
    complaints = [own["criticised"] for own in errors["aspects"].values()]
    assert sum(own["rows"] for own in complaints) == (answers.polarity_RN == 0).sum() > 0
    assert errors["rows"] == len(answers.labels_RN)
    rows = judged_rows(40, seed=3) + judged_rows(20)
    known = np.union1d(fitted.seen.keys_R, fitted.left_out.keys_R)
    new = (~np.isin(sentence_keys(text for text, _ in rows), known)).sum()
    more = json.loads(vhaf(*command, "--labelled", write_csv(Path("more.csv"), rows)).out)["model_errors"]
    assert more["rows"] == errors["rows"] + new and 40 <= new < 60
    vhaf("predict", judging_model, source, "--out", "a.csv", "--force", "--threshold", "0")
    assert "are not what it says" in vhaf(*command, status=2).err
    on_table = json.loads(vhaf(*command, "--labelled", source).out)["model_errors"]
    mentions = on_table["aspects"]["cost"]["mentioned"]
    assert mentions["found"] + mentions["wrongly_tagged"] == on_table["rows"] <= 60


@pytest.mark.long
def test_its_benchmark_runs(shared, tiny_bert, tmp_path):
    small = f"encoder={tiny_bert} frozen_layers=1 episodes_per_step=2 max_steps=3"
    settings = (f"--set={each}" for each in small.split())
    command = ["benchmarks.own_classes.summaries", shared / "data/semeval16-restaurants/test.xml", *settings]
    flags = ["--out", tmp_path, "--runs", "1"]
    printed = subprocess.check_output([sys.executable, "-m", *command, *flags], cwd=ROOT, text=True)
    assert "false alarms" in printed and "the risen branch" in printed


@pytest.mark.parametrize(
    ("since", "until", "words"),
    [
        ("2026Q3", None, "since 2026 Q3"),
        ("2026-03", "2026-03", "in March 2026"),
        ("2026-03-05", "2026-03-05", "on 5 March 2026"),
        ("2026-03-02/2026-03-08", "2026-03-02/2026-03-08", "from 2 March 2026 to 8 March 2026"),
    ],
)
def test_periods_are_named_in_words(since, until, words):
    assert Report.when({"since": since, "until": until}) == words
