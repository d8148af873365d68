import pytest

from tests.tuning.records import add_trial, make_record, make_trial
from tuning.record.entries import Selection, Winner
from tuning.record.folder import Folder
from tuning.record.outcome import verdict
from tuning.studies.study import Study


def scores(f1):
    return {"test_f1": f1, "test_f1_margin": 0.031}


@pytest.fixture
def record(tmp_path):
    """Two trials of two encoders, and the untrained one."""
    record = make_record(Folder.at(tmp_path), Study.parse({"budget": {"time": "2m"}}))
    for number, encoder in enumerate(["some/large", "some/small"]):
        add_trial(record, number, [0.9], params=make_trial(0).params | {"encoder": encoder})
    untrained = make_trial(-1, [0.8]).but(role="untrained", test=scores(0.6))
    record.update_search(frozen=[untrained], costs={"some/large": 2, "some/small": 1}, seconds=130)
    return record


def won_by(record, number, f1):
    record.update_search(
        selection=Selection(trial=number), winner=Winner.of(record.trial(number), scores(f1))
    )
    return verdict(record)


def test_it_says_what_won_at_which_cost_its_score_and_both_gains(record):
    assert won_by(record, 0, 0.7) == [
        "Trial 0 won: large trained as vhaf. It takes 2 times as long to predict as small, "
        "which --set prediction_cost=1 asks for",
        "On the test classes, it has F1 70.0% ± 3.1",
        "Training the first trial gained 10.0 points of F1 (60.0% to 70.0%)",
        "Searching gained nothing: no other trial was clearly better than the first on validation",
    ]


def test_a_loss_is_called_a_loss(record):
    record.save_trial(record.trial(0).but(test=scores(0.527)))
    won, _, training, searching = won_by(record, 1, 0.5)
    assert won.endswith("No other encoder here predicts faster")
    assert "lost 7.3 points" in training and "lost 2.7 points" in searching


def test_complaints_stand_beside_the_score_and_finding_none_comes_first(record):
    test = scores(0.7) | {
        f"test_complaint_{name}{part}": 0.25
        for name in ("precision", "recall", "f1")
        for part in ("", "_margin")
    }
    record.update_search(selection=Selection(trial=0), winner=Winner.of(record.trial(0), test))
    assert "It finds 25.0% ± 25.0 of the complaints, with precision" in verdict(record)[1]
    record.update_search(winner=Winner.of(record.trial(0), test, finds_no_complaints=True))
    assert (
        verdict(record)[0].startswith("The winner finds hardly any complaints") and len(verdict(record)) == 4
    )


def test_too_little_time_is_said_first_with_the_time_for_all_launches(record):
    record.update_search(shortfall=("some/large", 200))
    first, *others = won_by(record, 0, 0.7)
    assert first == "2m was too short for a whole trial of large, and about 6m would do"
    assert len(others) == 3
