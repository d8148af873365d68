"""Scores the encoder with no training, which is what a search has to beat."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from tuning.driver.launch import Launch
from tuning.driver.on_workers import Job, run_jobs
from tuning.record.entries import Trial, now
from tuning.record.record import UNTRAINED, trial_folder
from tuning.studies.portfolio import first_configurations
from tuning.tasks.task import Task
from tuning.terminal import say
from tuning.worker.jobs import UNTRAINED_CHECKPOINT, score_untrained


def untrained_like(launch: Launch, task: Task, like: Mapping[str, Any], depths: Mapping[str, int]) -> Trial:
    """The encoder of that configuration, which is scored unless the record has it."""
    record, encoder = launch.record, like["encoder"]
    params, untrained = task.untrained_params(like, depths[encoder]), record.search.untrained
    if not untrained or {**params, **untrained.params} != params:
        say(f"Scoring {encoder} with no training")
        new = Trial(number=-1, params=params, seed=launch.study.seed, role="untrained", started=now())
        ((_, untrained),) = run_jobs(launch, [Job(partial(score_untrained, task, record.folder), new)])
        record.update_search(untrained=untrained)
    return untrained


def score_to_beat(launch: Launch, task: Task, depths: Mapping[str, int]) -> float | None:
    """For ASHA. On own classes nearly every trial beats it at once, so it would stop none."""
    study = launch.study
    if study.task != "episodes" or not study.asha.rungs:
        return None
    if study.ships == "trained":  # then it is no rival
        return 0
    known = launch.record.search.untrained
    return (known or untrained_like(launch, task, first_configurations(study, depths)[0], depths)).best.score


def challenge(launch: Launch, task: Task, trained: Trial, depths: Mapping[str, int]) -> None:
    """If it beats the best `trained` one on validation, it joins the record as a trial, and leads."""
    record, untrained = launch.record, untrained_like(launch, task, trained.params, depths)
    if launch.study.ships == "better" and untrained.best.rank > (record.leader or trained).best.rank:
        number = len(record.trials)
        with record.folder.fetched(UNTRAINED) as path:
            trial_folder(record.folder, number).upload(path, UNTRAINED_CHECKPOINT)
        record.save_trial(untrained.but(number=number, test={}))  # a trial's test is the winner's
