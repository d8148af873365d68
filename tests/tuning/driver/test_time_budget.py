"""Searches on a simulated clock, with trials whose steps take a known time."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.records import make_trial
from tuning.cluster.nodes import Cluster
from tuning.driver.clock import Clock
from tuning.driver.launch import Launch
from tuning.driver.time_budget import TimeBudget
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
        | {"space": {"encoder": ["large", "small"]}}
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
def test_the_end_comes_in_time_and_every_trial_after_the_first_is_whole(seconds):
    launch, trials = launch_with(seconds, concurrent_trials=1, cpus_per_trial=1), []
    while TimeBudget(launch, trials).encoders([]):
        trial = with_steps(len(trials), 0)
        while len(trial.steps) < STEPS and TimeBudget(launch, trials).goes_on(trial):
            launch.clock.seconds += STEP
            trial = with_steps(trial.number, len(trial.steps) + 1)
        trials.append(trial.but(state="finished"))
    ended = launch.clock.seconds + CLOSING + STEP * len(trials[0].steps)
    assert seconds - STEP * STEPS - STEP < ended <= seconds
    assert all(len(trial.steps) == STEPS for trial in trials[1:])


def test_a_larger_encoder_has_no_room_where_a_smaller_one_has_and_the_smallest_begins_anyway():
    found = [TimeBudget(launch_with(each)).encoders([]) for each in (400, 200, 5)]
    assert found == [["large", "small"], ["small"], ["small"]]


def test_an_encoders_first_trial_is_priced_at_its_own_batch_and_a_later_one_at_the_largest():
    launch = launch_with(400)
    launch.task.study = launch.study.but(space=launch.study.space | {"batch_rows": [16, 32]})
    launch = replace(launch, heaviest=[default := LARGE | {"batch_rows": 16}])
    assert ["large" in TimeBudget(launch).encoders(each) for each in ([default], [])] == [True, False]


@pytest.mark.parametrize("steps", [1, STEPS])
def test_the_time_that_a_short_search_asks_for_is_enough_even_behind_a_paused_trial(steps):
    short = launch_with(60, concurrent_trials=1)
    short.task.models_per_trial = 3
    named, seconds = TimeBudget(short, [with_steps(0, steps, "paused")]).shortfall(LARGE, start=15)
    (again := launch_with(round(seconds), concurrent_trials=1)).clock.seconds = 15 + STEP * (
        3 * STEPS - steps
    )
    assert named in TimeBudget(again, [with_steps(0, 3 * STEPS, "finished")]).encoders([])
    assert named == "large"


@pytest.mark.parametrize(("steps", "state"), [(STEPS, "paused"), (3, "pruned")])
def test_no_time_is_lacking_once_the_first_encoders_trial_is_whole_or_past_its_peak(steps, state):
    assert TimeBudget(launch_with(60), [with_steps(0, steps, state)]).shortfall(SMALL, 15) is None


def test_a_further_fold_begins_only_if_all_of_it_fits():
    trial = with_steps(0, STEPS)
    assert [TimeBudget(launch_with(each), [trial]).goes_on(trial) for each in (150, 200)] == [False, True]


@pytest.mark.parametrize(("seconds", "at_once"), [(900, 2), (95, 1), (5, 1)])
def test_little_time_is_announced_and_goes_to_one_trial_on_all_cores(seconds, at_once, capsys):
    plan = TimeBudget(launch_with(seconds)).planned(SMALL).plan
    assert (plan.concurrent, plan.cpus) == (at_once, 2 // at_once)
    assert ("gets all cores" in capsys.readouterr().out) == (at_once == 1)


def test_a_stopped_clock_shows_no_time_passing_even_meanwhile():
    clock = Clock()
    with clock.stopped():
        before = clock.seconds
        time.sleep(0.2)
        assert clock.seconds == before
    assert before <= clock.seconds < before + 0.19
