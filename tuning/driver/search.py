"""One launch of a search. Starting, resuming and extending are the same path."""

import math
from functools import partial
from itertools import product

from tuning.driver.launch import Launch
from tuning.driver.lifecycle import launched, mirrored
from tuning.driver.sampler import Sampler
from tuning.driver.supervisor import TrialQueue
from tuning.driver.time_budget import Params, TimeBudget
from tuning.driver.trials import run_trials
from tuning.driver.winner import choose_winner, is_shipped, rerun_the_best, ship_winner, test_baselines
from tuning.record.entries import Selection, Trial, now
from tuning.record.record import Record
from tuning.report.page import write_report
from tuning.studies.duration import roughly
from tuning.tasks.jobs import score_untrained
from tuning.terminal import say
from tuning.tracking.store import Store


def drive(launch: Launch, record: Record, store: Store) -> None:
    """Each part skips what an earlier launch has recorded."""
    sampler = Sampler(launch.study, launch.pretrained.depths, record.search.warm_start)
    first = min(sampler.spared, key=lambda params: params["encoder"] not in launch.encoders)
    has_trials = _has_trials_left(launch, record, sampler)
    with mirrored(record, store, launch.interruption):
        if not has_trials and is_shipped(launch, record):
            say(f"Nothing is left to do. {_why_no_training(launch, record)}")
        else:
            with launched(launch, record) as launch:
                launch = TimeBudget(launch, record.searched).planned(first)
                _score_untrained(launch, record, sampler)
                if has_trials:
                    _search(launch, record, sampler, first)
                record.interrupt_trials()
                rerun_the_best(launch, record)
                choose_winner(launch, record)
                test_baselines(launch, record)
                ship_winner(launch, record)
        if not record.search.reported:
            write_report(record)
            record.update_search(reported=now())


def _is_out_of_time(launch: Launch, record: Record) -> bool:
    spent = max(record.search.used_up, record.search.seconds)
    return (launch.study.budget.time or math.inf) <= spent and any(trial.steps for trial in record.searched)


def _has_trials_left(launch: Launch, record: Record, sampler: Sampler) -> bool:
    trials, most = record.searched, launch.study.budget.trials
    has_more = len(trials) < most and sampler.choose(trials, launch.encoders) is not None
    return (has_more or not all(trial.has_ended for trial in trials)) and not _is_out_of_time(launch, record)


def _why_no_training(launch: Launch, record: Record) -> str:
    if not _is_out_of_time(launch, record):
        return "A larger --trials extends the search"
    used = roughly(record.search.seconds)
    return f"--time counts all launches, and they have used {used}. Give a larger --time to train more"


def _score_untrained(launch: Launch, record: Record, sampler: Sampler) -> None:
    """Each encoder that the time affords, with and without refinement as the space has it."""
    study, new = launch.study, list[Trial]()
    encoders = TimeBudget(launch, record.searched).encoders(sampler.spared)
    for encoder, refinement in product(encoders, study.choices("refinement") or [False]):
        like = sampler.spared[0] | {"encoder": encoder, "refinement": refinement}
        params = launch.task.untrained_params(like, launch.pretrained.depths[encoder])
        if all(params != trial.params for trial in (*record.search.frozen, *new)):
            new.append(Trial(number=-1, params=params, seed=study.seed, role="untrained", started=now()))
    for _, scored in launch.run(record, partial(score_untrained, launch.task), new):
        record.update_search(frozen=[*record.search.frozen, scored])
        name = scored.params["encoder"] + " with refinement" * scored.params.get("refinement", False)
        say(f"With no training, {name} has validation {scored.best.describe_scores()}")


def _search(launch: Launch, record: Record, sampler: Sampler, first: Params) -> None:
    record.update_search(selection=Selection(), used_up=0, shortfall=None)
    start = launch.clock.seconds - record.search.seconds
    before = [trial.episodes for trial in record.searched]
    run_trials(launch, record, TrialQueue(record.searched, sampler))
    if record.search.used_up:
        record.update_search(shortfall=TimeBudget(launch, record.searched).shortfall(first, start))
    if [trial.episodes for trial in record.searched] == before:
        say(f"Nothing was trained. {_why_no_training(launch, record)}")
