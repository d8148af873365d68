"""Trains and tests the runs of one column, as the trials of a search that samples and prunes nothing."""

from collections.abc import Mapping, Sequence
from functools import partial

from tuning.comparison.grid import Method, seeds_of
from tuning.driver.launch import Launch
from tuning.record.entries import Trial
from tuning.record.record import Record
from tuning.record.tables import read_scores, write_scores
from tuning.studies.study import Study
from tuning.tasks.jobs import on_checkpoint
from tuning.terminal import say
from vhaf.metrics.estimates import Evaluation
from vhaf.storage import hash_json


def wanted_runs(
    record: Record, study: Study, methods: Sequence[Method], depths: Mapping[str, int]
) -> dict[str, list[Trial]]:
    """Each method's runs: as recorded, or else new and not yet numbered. Equal methods share theirs."""
    known = {hash_json([trial.params, trial.seed]): trial for trial in record.trials}

    def run(method: Method, seed: int) -> Trial:
        params = method.params(study.episode, depths)
        new = Trial(number=-1, params=params, seed=seed, role="compared", method=method.name, started=0)
        return known.setdefault(hash_json([params, seed]), new)

    return {method.name: [run(method, seed) for seed in seeds_of(study)] for method in methods}


def by_seed(wanted: Mapping[str, list[Trial]]) -> list[Trial]:
    """Each run once, and every method's first seed before any second one."""
    distinct = {id(trial): trial for runs in wanted.values() for trial in runs}
    return sorted(distinct.values(), key=lambda trial: trial.seed)


def is_done(trial: Trial) -> bool:
    return bool(trial.test) or trial.has_failed


def score_on_test(launch: Launch, record: Record, runs: list[Trial]) -> None:
    if not (unscored := [trial for trial in runs if trial.awaits_test]):
        return
    say(f"Scoring {len(unscored)} runs on the test {launch.study.kind.scored_on}")
    job = partial(on_checkpoint, launch.task.test_scores)
    for trial, scored in launch.run(record, job, unscored):
        write_scores(record.folder, trial, scored)
        record.save_trial(trial.but(test=scored.figures("test_")))


def scores_by_seed(record: Record, runs: list[Trial]) -> dict[int, Evaluation]:
    return {trial.seed: read_scores(record.folder, trial) for trial in runs if trial.test}
