from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.records import make_trial
from tuning.driver.scheduler import Scheduler
from tuning.studies.study import Asha
from tuning.worker.trial import Start

ASHA = Asha(episodes_per_step=10, max_steps=4, reduction=2)


def tune_trial(number, params=None, **more):
    return Mock(config={"number": number, "start": Start(make_trial(number, [], params=params))}, **more)


def play(curves, *, resuming, untrained=None, asha=ASHA, params=None, **options):
    """How many steps each trial gets, where they run one after another."""
    floors = {False: untrained} if isinstance(untrained, float) else untrained
    history, scheduler = [], Scheduler(asha, [], lambda _: False, floors, **options)
    for number, curve in enumerate(curves):
        if resuming:
            scheduler = Scheduler(asha, history, lambda _: False, floors, **options)
        trial = tune_trial(number, own := params and params[number])
        scheduler.on_trial_add(None, trial)
        for count in range(1, asha.max_steps + 1):
            result = {"episodes": 10 * count, "score": curve[count - 1], "best_score": max(curve[:count])}
            if scheduler.on_trial_result(None, trial, result) == Scheduler.STOP:
                break
        history.append(make_trial(number, curve[:count], params=own))
    return [len(trial.steps) for trial in history]


def test_weak_trials_stop_at_the_first_rung_that_shows_it():
    curves = [[0.8, 0.9, 0.9, 0.9], [0.7, 1, 1, 1], [0.85, 0.85, 1, 1], [0.95, 0.1, 0.1, 0.1]]
    assert play(curves, resuming=False) == [4, 1, 2, 4]


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(
    st.lists(st.lists(st.floats(0.2, 1), min_size=4, max_size=4), max_size=10), st.none() | st.floats(0.2, 1)
)
def test_rungs_rebuilt_from_the_record_decide_as_the_originals(curves, untrained):
    assert play(curves, resuming=True, untrained=untrained) == play(
        curves, resuming=False, untrained=untrained
    )


def test_the_untrained_encoder_stops_a_trial_that_has_no_better_rival():
    assert play([[0.78] * 4, [0.82] * 4, [0.88] * 4], resuming=False, untrained=0.9) == [1, 2, 4]


def test_a_trial_is_held_against_the_untrained_encoder_of_its_own_kind():
    params = [{"model": "vhaf", "refinement": each} for each in (False, True)]
    assert play([[0.9] * 4] * 2, resuming=False, untrained={False: 0.9, True: 0.98}, params=params) == [4, 1]


@pytest.mark.parametrize("resuming", [False, True])
def test_each_models_best_trial_finishes_however_far_behind(resuming):
    params = [{"model": each} for each in ("vhaf", "vhaf", "proto-slwla", "proto-slwla")]
    curves = [[score] * 4 for score in (0.95, 0.96, 0.6, 0.5)]
    assert play(curves, resuming=resuming, untrained=0.9, params=params, spares_each_model=True) == [
        4,
        4,
        4,
        1,
    ]


@pytest.mark.parametrize("untrained", [None, 0.9])
def test_an_encoders_first_trial_is_stopped_by_no_rung_and_no_untrained_score(untrained):
    params = [{"model": "vhaf", "encoder": each} for each in "aab"]
    curves = [[0.95] * 4, [0.96] * 4, [0.5] * 4]
    assert play(curves, resuming=False, untrained=untrained, params=params) == [4, 4, 1]
    assert play(curves, resuming=True, untrained=untrained, params=params, spared=params[2:]) == [4, 4, 4]


def test_a_slow_starter_goes_on_while_it_has_few_rivals_or_climbs_fast():
    flat, climbing = [0.9] * 4, [0.9, 0.95, 0.97, 0.99]
    assert play([[0.96] * 4, flat], resuming=False, untrained=0.5) == [4, 4]
    assert play([[0.9, 0.96, 0.96, 0.96]] * 2 + [climbing, flat], resuming=False, untrained=0.5) == [
        4,
        4,
        4,
        2,
    ]


def test_a_trial_stops_after_three_steps_clearly_past_its_peak():
    asha = Asha(episodes_per_step=10, max_steps=9)
    sinking, wavering = [0.95, *[0.93] * 8], [0.95, *[0.93, 0.93, 0.95] * 2, 0.949, 0.949]
    assert play([sinking, wavering], resuming=False, untrained=0.5, asha=asha) == [4, 9]
    unpruned = Asha(episodes_per_step=10, min_steps=9, max_steps=9)
    assert play([sinking], resuming=False, untrained=0.5, asha=unpruned) == [9]


def test_a_free_worker_goes_to_the_newest_trial_unless_another_has_waited_long(monkeypatch):
    scheduler = Scheduler(ASHA, [], lambda _: False)
    older, newer = (tune_trial(number, status="waits", PENDING="waits") for number in range(2))
    for trial in (older, newer):
        scheduler.on_trial_add(None, trial)
    assert scheduler.choose_trial_to_run(None) is newer
    monkeypatch.setattr("tuning.driver.scheduler._START_SECONDS", 0)
    assert scheduler.choose_trial_to_run(None) is older


def test_trials_shorter_than_the_first_rung_all_finish():
    asha = Asha(episodes_per_step=10, min_steps=3, max_steps=2)
    assert play([[0.9, 0.9], [0.9, 0.9], [0.1, 0.1]], resuming=False, asha=asha) == [2, 2, 2]
