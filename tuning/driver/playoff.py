"""Spends further validation on the runs that are too close to call, and on the average of their weights."""

from functools import partial

from tuning.driver.confirmation import fresh_scores, score_afresh
from tuning.driver.launch import Launch
from tuning.driver.on_workers import Job, run_jobs
from tuning.record.entries import Trial, now, ranked
from tuning.record.playoff import Playoff
from tuning.record.record import Record
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.terminal import say
from tuning.worker.jobs import score_average
from vhaf.augmentation.labels import prompts_of
from vhaf.data.episodes import EpisodeSampler


def close_runs(record: Record, study: Study) -> list[Trial]:
    """The confirmed configuration's runs, or else the trials within the leader's interval. The best first."""
    if (verdict := record.search.verdict) and verdict.contenders:
        runs = list(map(record.trial, verdict.contenders[0].trials))
    elif runs := ranked(record.searched):
        lead = runs[0].best
        runs = [trial for trial in runs if trial.best.val_auc >= lead.val_auc - lead.val_auc_margin]
    runs = [trial for trial in runs if trial.best.checkpoint][: study.confirmation.playoff]
    return runs if len(runs) > 1 else []


def is_played_off(record: Record, study: Study) -> bool:
    playoff = record.search.playoff
    return (playoff.basis if playoff else []) == [each.best_checkpoint for each in close_runs(record, study)]


def play_off(launch: Launch, task: Task) -> None:
    study, record = launch.study, launch.record
    if is_played_off(record, study):
        return
    record.update_search(playoff=None)
    if not (runs := close_runs(record, study)):
        return
    alike = [trial for trial in runs if trial.params["encoder"] == runs[0].params["encoder"]]
    finalists = [*runs, _average(launch, task, alike)] if len(alike) > 1 else runs
    score_afresh(launch, finalists, task.validation())
    aucs_E = {trial.number: fresh_scores(record.folder, trial).auc_per_episode for trial in finalists}
    record.update_search(playoff=Playoff.reach([trial.best_checkpoint for trial in runs], aucs_E))


def _average(launch: Launch, task: Task, runs: list[Trial]) -> Trial:
    """As a trial of the record, which has it already if an earlier launch was cut short."""
    study, record, averages = launch.study, launch.record, [trial.best_checkpoint for trial in runs]
    if known := [trial for trial in record.trials if trial.averages == averages and trial.checkpoints]:
        return known[0]
    params = runs[0].kept_params | {"frozen_layers": min(trial.params["frozen_layers"] for trial in runs)}
    new = Trial(
        number=len(record.trials),
        params=params,
        seed=runs[0].seed,
        role="average",
        averages=averages,
        started=now(),
    )
    say(f"Trial {new.number} is {new.purpose}")
    sampler, episodes = EpisodeSampler(task.validation(), study.episode, "val"), study.evaluation.val_episodes
    work = partial(score_average, record.folder, sampler, episodes, runs)
    prompts = partial(prompts_of, sampler, episodes, params["label_words_from"])
    ((_, average),) = run_jobs(launch, [Job(work, new, prompts)])
    record.save_trial(average)
    return average
