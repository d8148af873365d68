import pytest

from tests.vhaf.prediction.cases import save_untrained
from tests.vhaf.training.cases import keyword_rows, save_trained
from tuning.promotion.gate import GateRows, Served, compare_on_rows
from vhaf.errors import InputError

FRESH = GateRows(keyword_rows(150, seed=1), "fresh.csv")


def test_a_better_model_passes_a_worse_one_fails_and_an_equal_one_is_no_better(
    fitted_model, tiny_bert, tmp_path
):
    two_classes = keyword_rows(60, keywords={"battery": "battery", "cost": "price"})
    good, weak = Served(fitted_model, None), Served(save_trained(tiny_bert, tmp_path, two_classes, 0), None)
    verdict = compare_on_rows(good, weak, FRESH)
    assert verdict.passes
    assert verdict.figures["macro_f1_difference"] > verdict.figures["macro_f1_margin"] > 0
    assert "worse" in compare_on_rows(weak, good, FRESH).reason
    assert "cannot be told apart" in compare_on_rows(good, good, FRESH).reason


def test_an_episodic_holder_is_compared_with_the_support_set_that_it_serves(
    fitted_model, tiny_bert, tmp_path
):
    holder = save_untrained(tiny_bert, tmp_path)
    support = {"examples": [{"text": text, "labels": names} for text, names in FRESH.labelled[:10]]}
    assert (
        "On 140 rows" in compare_on_rows(Served(fitted_model, None), Served(holder, support), FRESH).lines[0]
    )
    with pytest.raises(InputError, match="knows no classes"):
        Served(holder, None)


def test_a_candidate_gains_nothing_from_classes_that_it_lacks(fitted_model, tiny_bert, tmp_path):
    rows = [(text, [name for name in names if name != "display"]) for text, names in keyword_rows(300)]
    fewer, all_three = Served(save_trained(tiny_bert, tmp_path, rows), None), Served(fitted_model, None)
    fresh = [(text, [name for name in names if name != "display"]) for text, names in FRESH.labelled]
    assert not compare_on_rows(fewer, all_three, GateRows(fresh, "fresh.csv")).passes
    with pytest.raises(InputError, match="lacks the holder's classes 'display'"):
        compare_on_rows(fewer, all_three, GateRows(fresh, None))
