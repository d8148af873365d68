"""Searches on a simulated clock, with trials whose steps take a known time."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.records import make_trial
from tuning.cluster.nodes import Cluster
from tuning.driver.agenda import is_futile
from tuning.driver.launch import Launch
from tuning.driver.timetable import Timetable
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.worker.rehearsal import Pace

SMALL, LARGE = ({"model": "class-vectors", "encoder": name} for name in ("small", "large"))
STEP, STEPS, CLOSING = 10, 9, 30


def launch_with(seconds, **resources):
    """A step of the small encoder takes 10 s, and the end 30 s and the winner's training again."""
    asha = {"episodes_per_step": 10, "max_steps": STEPS}
    study = Study.parse(
        {"task": "own", "budget": {"time": f"{seconds}s"}, "asha": asha, "resources": resources}
    )
    task = SimpleNamespace(
        study=study, models_per_trial=1, closing_seconds=lambda training, *_: CLOSING + training
    )
    sizes = PretrainedModels({}, {"small": 1, "large": 2}, {"small": 1, "large": 1}, 0, 0)
    cluster = replace(found := Cluster.find(), nodes=[replace(found.nodes[0], cpus=2, memory=1e11)])
    clock, paces = SimpleNamespace(seconds=0), [Pace("class-vectors", 0.5, 0)]
    return Launch(task, None, cluster, sizes, [LARGE], None, clock, paces)


def with_steps(number, count, state="running"):
    trial = make_trial(number, [0.5] * count, params=SMALL, state=state)
    return trial.but(steps=[step.model_copy(update={"seconds": STEP}) for step in trial.steps])


@pytest.fixture(autouse=True)
def local(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "local")


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.integers(50, 1500))
def test_the_end_comes_in_time_and_no_later_trial_begins_without_time_for_half(seconds):
    launch, trials = launch_with(seconds, concurrent_trials=1, cpus_per_trial=1), []
    while not trials or Timetable(launch, trials).has_room(SMALL):
        trial = with_steps(len(trials), 0)
        while len(trial.steps) < STEPS and Timetable(launch, trials).goes_on(trial):
            launch.clock.seconds += STEP
            trial = with_steps(trial.number, len(trial.steps) + 1)
        trials.append(trial.but(state="finished"))
    ended = launch.clock.seconds + CLOSING + STEP * len(trials[0].steps)
    assert seconds - STEP * STEPS / 2 - STEP < ended <= seconds
    assert all(len(trial.steps) > STEPS / 2 for trial in trials[1:])


def test_a_larger_encoder_has_no_room_where_a_smaller_one_has():
    timetable = Timetable(launch_with(170), [with_steps(0, STEPS, "finished")])
    assert (timetable.has_room(SMALL), timetable.has_room(LARGE)) == (True, False)


def test_a_further_fold_begins_only_if_all_of_it_fits():
    trial = with_steps(0, STEPS)
    assert [Timetable(launch_with(each), [trial]).goes_on(trial) for each in (150, 200)] == [False, True]


@pytest.mark.parametrize(
    ("seconds", "at_once", "said"),
    [(900, 2, ""), (95, 1, "only one trial, of about 4 of 9"), (5, 1, "no trial")],
)
def test_little_time_is_announced_and_goes_to_one_trial_on_all_cores(seconds, at_once, said, capsys):
    plan = Timetable(launch_with(seconds)).planned(SMALL).plan
    printed = capsys.readouterr().out
    assert (plan.concurrent, plan.cpus) == (at_once, 2 // at_once)
    assert said in printed and bool(said) == bool(printed)


def test_a_search_is_futile_only_once_several_finished_trials_differ_by_noise():
    def futile(*scores):
        return is_futile(
            [make_trial(number, [score], state="finished") for number, score in enumerate(scores)]
        )

    assert futile(0.9, 0.9005, 0.901, 0.9)
    assert not futile(0.9, 0.9005, 0.901)
    assert not futile(0.9, 0.85, 0.88, 0.87)
