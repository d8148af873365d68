from dataclasses import replace

import pytest

from tests.vhaf.prediction.cases import save_untrained
from tests.vhaf.training.cases import KEYWORDS, judged_rows, keyword_rows, save_trained, split_of
from tuning.promotion.gate import GateRows, Side, compare_on_rows, refusal_for_lost_classes
from vhaf.data.rows import Rows
from vhaf.errors import InputError

KNOWN = dict(keyword_rows(300))
LABELLED = [row for row in keyword_rows(150, seed=1) if row[0] not in KNOWN]
FRESH = GateRows(Rows.of(LABELLED, list(KEYWORDS)), "fresh.csv")


def test_a_better_model_passes_a_worse_one_fails_and_an_equal_one_is_no_better(
    fitted_model, tiny_bert, tmp_path
):
    two_classes = keyword_rows(60, keywords={"battery": "battery", "cost": "price"})
    good, weak = Side(fitted_model, None), Side(save_trained(tiny_bert, tmp_path, two_classes, 0), None)
    verdict = compare_on_rows(good, weak, FRESH)
    assert verdict.passes
    assert verdict.figures["macro_f1_difference"] > verdict.figures["macro_f1_margin"] > 0
    assert "worse" in compare_on_rows(weak, good, FRESH).reason
    assert "cannot be told apart" in compare_on_rows(good, good, FRESH).reason


def test_rows_that_chose_a_model_or_that_one_picked_are_no_evidence(fitted_model):
    side, validation = (
        Side(fitted_model, None),
        split_of(keyword_rows(300), folds=1, val_share=0.5).folds.validation,
    )
    for rows in validation, replace(FRESH.rows, picked=set(FRESH.rows.texts)):
        with pytest.raises(InputError, match="0 are new to both"):
            compare_on_rows(side, side, GateRows(rows, "rows.csv"))


def test_an_unknown_label_is_no_error(fitted_model):
    side, rows = Side(fitted_model, None), FRESH.rows
    hidden = replace(rows, labels_RN=rows.labels_RN & [True, True, False])
    wrong, open_ = (
        compare_on_rows(side, side, GateRows(each, "a")).figures["micro_f1_holder"]
        for each in (hidden, hidden.unsettled_for(["display"]))
    )
    assert wrong < 0.9 < open_


def test_an_episodic_holder_is_compared_with_the_support_set_that_it_serves(
    fitted_model, tiny_bert, tmp_path
):
    holder, candidate = save_untrained(tiny_bert, tmp_path), Side(fitted_model, None)
    support = {"examples": FRESH.rows.first(10).as_examples()}
    assert (
        f"On {len(LABELLED) - 10} rows" in compare_on_rows(candidate, Side(holder, support), FRESH).lines[0]
    )
    with pytest.raises(InputError, match="knows no classes"):
        compare_on_rows(candidate, Side(holder, None), FRESH)


def test_a_candidate_must_have_the_holders_classes_as_its_own_or_by_support(
    fitted_model, tiny_bert, tmp_path
):
    rows = [(text, [name for name in names if name != "display"]) for text, names in keyword_rows(300)]
    fewer, all_three = Side(save_trained(tiny_bert, tmp_path, rows), None), Side(fitted_model, None)
    assert "would lose the classes 'display'" in refusal_for_lost_classes(fewer, all_three).reason
    assert refusal_for_lost_classes(all_three, fewer) is None
    support = {"examples": [{"text": "A dim screen.", "labels": ["Display"]}]}
    assert refusal_for_lost_classes(fewer._replace(support=support), all_three) is None


def test_a_candidate_that_is_worse_at_polarity_or_lacks_it_is_refused(
    judging_model, fitted_model, tiny_bert, tmp_path
):
    upside_down = [
        (text.replace("good", "x").replace("bad", "good").replace("x", "bad"), names)
        for text, names in judged_rows(300)
    ]
    worse = save_trained(tiny_bert, tmp_path, upside_down, polarity_weight=1, joining=0)
    holder, fresh = (
        Side(judging_model, None),
        GateRows(split_of(judged_rows(100, seed=1)).all_rows, "fresh.csv"),
    )
    verdict = compare_on_rows(Side(worse, None), holder, fresh)
    assert "worse in pair F1 and complaint F1" in verdict.reason and "The holder finds" in verdict.lines[-1]
    assert verdict.figures["complaint_recall_candidate"] < 0.5 < verdict.figures["complaint_recall_holder"]
    assert "polarity, and it does not" in compare_on_rows(Side(fitted_model, None), holder, fresh).reason
