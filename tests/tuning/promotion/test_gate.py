import json
import shutil

import pytest

from tuning.promotion.gate import compare_on_new_classes, decide
from vhaf.metrics.estimates import Estimate


@pytest.mark.parametrize(
    ("micro", "macro", "passes", "reason"),
    [
        (0.02, 0.0, True, "better in micro-F1"),
        (-0.005, 0.02, False, "ahead in macro-F1, but behind in micro-F1"),
        (0.02, -0.02, False, "worse in macro-F1"),
        (0.005, 0.005, False, "cannot be told apart"),
    ],
)
def test_better_means_beyond_the_interval_and_worse_in_neither(micro, macro, passes, reason):
    decision, why = decide({"micro-F1": Estimate(micro, 0.01), "macro-F1": Estimate(macro, 0.01)}, 100)
    assert decision == passes
    assert reason in why


def test_with_too_little_evidence_it_says_how_many_rows_would_do():
    passes, why = decide({"micro-F1": Estimate(0.05, 0.1), "macro-F1": Estimate(0.01, 0.1)}, 50)
    assert (
        not passes
        and "About 410 fresh labelled rows, given with --data, would show a lead of 5 points" in why
    )


def test_a_model_ties_with_itself_because_both_get_the_same_examples(search, machine):
    verdict = compare_on_new_classes(search / "best", search / "best", machine.record().validation())
    assert not verdict.passes
    assert (verdict.figures["macro_f1_difference"], verdict.figures["macro_f1_margin"]) == (0, 0)


def test_classes_that_either_was_trained_on_are_refused(search, machine, tmp_path):
    validation, other = machine.record().validation(), shutil.copytree(search / "best", tmp_path / "other")
    manifest = json.loads((other / "model.json").read_text())
    manifest["provenance"]["classes"]["train"].append(validation.classes[0].upper())
    (other / "model.json").write_text(json.dumps(manifest))
    assert (
        "the holder was trained on 1 of" in compare_on_new_classes(search / "best", other, validation).reason
    )
    assert (
        "the candidate was trained on 1 of"
        in compare_on_new_classes(other, search / "best", validation).reason
    )
