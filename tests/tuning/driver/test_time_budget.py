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
    while TimeBudget(launch, trials).encoders():
        trial = with_steps(len(trials), 0)
        while len(trial.steps) < STEPS and TimeBudget(launch, trials).goes_on(trial):
            launch.clock.seconds += STEP
            trial = with_steps(trial.number, len(trial.steps) + 1)
        trials.append(trial.but(state="finished"))
    ended = launch.clock.seconds + CLOSING + STEP * len(trials[0].steps)
    assert seconds - STEP * STEPS - STEP < ended <= seconds
    assert all(len(trial.steps) == STEPS for trial in trials[1:])


def test_a_larger_encoder_has_no_room_where_a_smaller_one_has_and_the_smallest_begins_anyway():
    found = [TimeBudget(launch_with(each)).encoders() for each in (400, 200, 5)]
    assert found == [["large", "small"], ["small"], ["small"]]


@pytest.mark.parametrize(("steps", "encoder"), [(1, "small"), (STEPS, "large")])
def test_the_time_that_a_short_search_asks_for_is_enough(steps, encoder):
    trials = [with_steps(0, steps, "paused")]
    named, seconds = TimeBudget(launch_with(60), trials).shortfall(LARGE, start=15)
    (again := launch_with(round(seconds))).clock.seconds = 15 + STEP * (STEPS - steps)
    assert named == encoder
    assert (
        "large" in TimeBudget(again, trials).encoders()
        if steps == STEPS
        else TimeBudget(again, trials).goes_on(with_steps(0, STEPS - 1))
    )
    assert TimeBudget(again, [with_steps(0, STEPS, "paused")]).shortfall(SMALL, 15) is None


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
