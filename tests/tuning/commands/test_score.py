import json

import pytest
from sklearn.metrics import f1_score

from tests.vhaf.prediction.cases import save_untrained
from tests.vhaf.training.cases import KEYWORDS, keyword_rows, write_csv

ROWS = [*keyword_rows(40, seed=1), ("so the price was it", []), ("so so", ["battery"])]


@pytest.fixture
def held_out(tmp_path):
    return write_csv(tmp_path / "held-out.csv", ROWS)


@pytest.mark.parametrize("flags", [[], ["--recall", 0.5]], ids=str)
def test_the_figures_are_those_that_a_user_computes_from_predict(vhaf, fitted_model, held_out, flags):
    found = json.loads(vhaf("score", fitted_model, held_out, "--json", *flags).out)
    lines = vhaf("predict", fitted_model, held_out, "--json", *flags).out.splitlines()
    truth = [[name in names for name in KEYWORDS] for _, names in ROWS]
    chosen = [[name in json.loads(line)["labels"] for name in KEYWORDS] for line in lines]
    for average in ("macro", "micro"):
        assert found[f"{average}_f1"] == pytest.approx(f1_score(truth, chosen, average=average))
    assert found["classes"]["cost"]["count"] == sum(row[1] for row in truth)
    assert found["macro_f1"] < 1


def test_the_table_shows_classes_as_plain_text(vhaf, fitted_model, tmp_path):
    added = [("my keyboard", ["{0} \u202e cable"])]
    support = write_csv(tmp_path / "support.csv", added)
    printed = vhaf(
        "score", fitted_model, write_csv(tmp_path / "a.csv", ROWS + added), "--support", support
    ).out
    assert "precision  recall" in printed
    assert "  {0} \\u202e cable" in printed


def test_trained_rows_and_unknown_classes_are_warned_of(vhaf, fitted_model, tmp_path):
    seen = write_csv(tmp_path / "a.csv", [*keyword_rows(30), ("the food", ["food"])])
    printed = vhaf("score", fitted_model, seen, "--json")
    assert "which flatters it" in printed.err
    assert json.loads(printed.out)["unknown_classes"] == ["food"]
    support = write_csv(tmp_path / "b.csv", [("my food", ["food"])])
    assert (
        "food" in json.loads(vhaf("score", fitted_model, seen, "--support", support, "--json").out)["classes"]
    )


def test_an_episodic_model_is_scored_with_its_support_set(vhaf, tiny_bert, tmp_path, held_out):
    model, support = (
        save_untrained(tiny_bert, tmp_path / "m"),
        write_csv(tmp_path / "s.csv", keyword_rows(40)),
    )
    assert json.loads(vhaf("score", model, held_out, "--support", support, "--json").out)["macro_f1"] > 0.7
    assert "--support" in vhaf("score", model, held_out, status=2).err
    assert (
        "vhaf search own"
        in vhaf("score", model, held_out, "--support", support, "--recall", 0.9, status=2).err
    )


def test_bad_input_is_one_line(vhaf, fitted_model, tmp_path, held_out):
    other = write_csv(tmp_path / "other.csv", [("the food", ["food"]), ("the staff", ["staff"])])
    for arguments, named in [
        (["score", fitted_model, other], "no row has one of the model's classes"),
        (["score", fitted_model, held_out, "--precision", 90], "between 0 and 1"),
        (["evaluate", fitted_model, "--data", "sample"], "use vhaf score"),
    ]:
        assert named in vhaf(*arguments, status=2).err.splitlines()[-1]


def test_a_file_of_added_classes_says_nothing_of_the_models_own(vhaf, fitted_model, tmp_path):
    rows = keyword_rows(40, 2, KEYWORDS | {"cable": "keyboard"})
    new = [(text, [name for name in names if name == "cable"]) for text, names in rows]
    files = (
        write_csv(tmp_path / "new.csv", new[20:]),
        "--support",
        write_csv(tmp_path / "support.csv", new[:20]),
    )
    found = json.loads(vhaf("score", fitted_model, *files, "--json").out)
    assert found["micro_f1"] == found["classes"]["cable"]["f1"]


@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_it_names_the_classes_for_which_it_cannot_promise_a_value(vhaf, fitted_model, held_out, measure):
    assert "promise" not in vhaf("score", fitted_model, held_out, f"--{measure}", 0.6).err
    assert (
        f"{measure} for 'battery', 'cost'"
        in vhaf("score", fitted_model, held_out, f"--{measure}", 0.99999).err
    )
