import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.vhaf.training.cases import KEYWORDS, judged_rows, keyword_rows, write_csv
from vhaf.data.readers import read_rows
from vhaf.data.row_split import ALWAYS_TRAINED, EarlierSplit, RowSplit, SplitOptions
from vhaf.prediction.suggesting import PoolRow, candidates

KNOWN = keyword_rows(300)
NEW = dict(keyword_rows(400, seed=5))
MISSING = {
    f"the {word} and keyboard {number}": []
    for number, word in enumerate(["case", "fan", "hinge", "cable"] * 6)
}


@pytest.fixture
def pool(tmp_path):
    texts = [*dict(KNOWN[:50]), *NEW, *(f"{text.upper()}!" for text in NEW), *MISSING, "", "???"]
    pd.DataFrame({"id": range(len(texts)), "review": texts, "category": "=shop"}).to_csv(
        tmp_path / "pool.csv", index=False
    )
    (tmp_path / "labelled").mkdir()
    write_csv(tmp_path / "labelled" / "train.csv", KNOWN)
    return tmp_path / "pool.csv"


def test_it_covers_every_class_and_skips_what_is_labelled(vhaf, fitted_model, pool):
    vhaf("suggest", fitted_model, pool, "--rows", 50, "--out", "labelled/next.xlsx")
    sheet = pd.read_excel("labelled/next.xlsx")
    assert list(sheet) == ["id", "review", "category", "labels", "model_guess", "suggested_because"]
    assert sheet.labels.isna().all() and (sheet.category == "=shop").all()
    reasons = sheet.suggested_because.value_counts().to_dict()
    assert (reasons.pop("drawn at random"), reasons.pop("unlike the labelled rows")) == (10, 5)
    assert (
        reasons.keys() == {f"near the threshold of {name}" for name in KEYWORDS}
        and min(reasons.values()) == 11
    )
    assert sheet.review.is_unique and set(sheet.review) <= (NEW | MISSING).keys() - dict(KNOWN).keys()
    assert "exists" in vhaf("suggest", fitted_model, pool, "--out", "labelled/next.xlsx", status=2).err
    vhaf("suggest", fitted_model, pool, "--rows", 50, "--out", "labelled/more.csv")
    assert set(pd.read_csv("labelled/more.csv").review).isdisjoint(sheet.review)


def test_a_half_labelled_sheet_is_a_pool_and_near_duplicates_come_once(vhaf, fitted_model):
    long = "my battery was not so very good for this and we had it with the charger too"
    rows = [("a price", ["cost"]), (long, []), (f"{long} so", []), ("it is a screen", [])]
    assert (
        "only 2 rows"
        in vhaf("suggest", fitted_model, write_csv(Path("sheet.csv"), rows), "--out", "next.csv").err
    )
    sheet = pd.read_csv("next.csv")
    assert list(sheet)[:3] == ["text", "earlier_labels", "labels"] and "a price" not in set(sheet.text)


def test_picked_rows_only_train_and_test_rows_stay(vhaf, fitted_model, pool):
    first = RowSplit.load("labelled", SplitOptions())
    vhaf("suggest", fitted_model, pool, "--rows", 50, "--out", "labelled/next.csv")
    assert RowSplit.load("labelled", SplitOptions()).fingerprint() == first.fingerprint()
    sheet = pd.read_csv("labelled/next.csv")
    sheet["labels"] = [";".join(NEW.get(text, ())) or "none" for text in sheet.review]
    sheet.to_csv("labelled/next.csv", index=False, quoting=csv.QUOTE_ALL)
    second = RowSplit.load(
        "labelled", SplitOptions(), earlier=EarlierSplit(first.test.keys_R, first.folds.rows.keys_R)
    )
    drawn, picked = (
        set(sheet.review[sheet.suggested_because == "drawn at random"]),
        read_rows("labelled/next.csv").picked,
    )
    assert set(second.test.texts) == {*first.test.texts, *drawn}
    assert (
        len(picked) == 40
        and set(second.folds.rows.where(second.folds.fold_R == ALWAYS_TRAINED).texts) == picked
    )
    resumed = RowSplit.load(
        "labelled", SplitOptions(), earlier=EarlierSplit(second.test.keys_R, second.folds.rows.keys_R)
    )
    assert resumed.fingerprint() == second.fingerprint()
    assert picked.isdisjoint(RowSplit.load("labelled", SplitOptions()).test.texts)


@pytest.mark.parametrize("rarer", ["negative", "positive"])
def test_it_looks_for_the_rarer_polarity(vhaf, judging_model, rarer):
    rows = judged_rows(600, seed=5)
    rare = [text for text, (label,) in rows if label.endswith(rarer)][:20]
    Path("pool.txt").write_text("\n".join(rare + [text for text, (label,) in rows if rarer not in label]))
    vhaf("suggest", judging_model, "pool.txt", "--rows", 40, "--out", "next.csv")
    sheet = pd.read_csv("next.csv")
    sought = sheet[sheet.suggested_because == f"may be {rarer}"]
    assert len(sought) == 10 and sought.text.isin(rare).all() and sought.model_guess.nunique() >= 3


def test_a_large_pool_is_sampled_evenly_whatever_its_order():
    rows = [PoolRow(number, f"row {number}", ()) for number in range(20_000)]
    sample = candidates(iter(rows), (), 500)
    assert sample == candidates(reversed(rows), (), 500)
    assert np.bincount([row.number // 5000 for row in sample]).min() > 90
