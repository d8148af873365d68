"""Reruns the top configurations on further seeds, because the best of many noisy scores is partly luck."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from tuning.driver.agenda import Agenda
from tuning.driver.launch import Launch
from tuning.driver.on_workers import evaluate_on_workers
from tuning.driver.trials import run_trials
from tuning.record.entries import Trial, ranked
from tuning.record.episode_scores import CONFIRMATION, has_scores, read_scores, write_scores
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.record.verdict import Reruns, Verdict
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.terminal import say
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler
from vhaf.episodic.evaluation import Evaluation

FRESH_SEED = 2  # trials choose their best step on seed 0, and promotion's gate uses 1


def wanted_reruns(record: Record, study: Study, depths: Mapping[str, int]) -> list[list[Trial]]:
    """The runs of each configuration: as recorded, or else new and not yet numbered."""
    asked, space = study.confirmation, study.search_space
    top = ranked(record.searched)[: max(asked.top, asked.reference)]
    outlines = [
        Trial(number=-1, params=each.params, role="rerun", origin=each.number, started=0) for each in top
    ]
    for model in space.models if asked.reference and top else ():
        params = space.paper_setting(model, study.episode, depths)
        outlines.append(Trial(number=-1, params=params, role="reference", started=0))
    recorded = {(each.role, each.origin, each.model, each.seed): each for each in record.trials}
    return [
        [
            recorded.get((each.role, each.origin, each.model, seed), each.but(seed=seed))
            for seed in range(study.seed + 1, study.seed + 1 + asked.seeds)
        ]
        for each in outlines
    ]


def is_confirmed(record: Record, wanted: Sequence[Sequence[Trial]]) -> bool:
    verdict = record.search.verdict
    return (verdict.basis if verdict else []) == [trial.number for trial in chain(*wanted)]


def confirm(launch: Launch, depths: Mapping[str, int], task: Task) -> None:
    study, record = launch.study, launch.record
    if is_confirmed(record, wanted := wanted_reruns(record, study, depths)):
        return
    record.update_search(verdict=None, playoff=None)
    if not wanted:
        return
    if (agenda := Agenda.of_list(list(chain(*wanted)))).has_work:
        say(f"Rerunning {len(wanted)} configurations on {study.confirmation.seeds} further seeds, unpruned")
        run_trials(launch, agenda, task.practice)
    wanted = wanted_reruns(record, study, depths)
    score_afresh(launch, [trial for trial in chain(*wanted) if trial.state == "finished"], task.validation())
    basis = [trial.number for trial in chain(*wanted)]
    record.update_search(verdict=Verdict.reach(basis, [_read_scores(record.folder, each) for each in wanted]))


def score_afresh(launch: Launch, trials: list[Trial], val: Corpus) -> None:
    study, folder = launch.study, launch.record.folder / CONFIRMATION
    if not (unscored := [trial for trial in trials if not has_scores(folder, trial)]):
        return
    numbers = ", ".join(str(trial.number) for trial in unscored)
    say(f"Scoring trial {numbers} on {study.evaluation.val_episodes} fresh validation episodes")
    sampler = EpisodeSampler(val, study.episode, "val", FRESH_SEED)
    for trial, scored in evaluate_on_workers(launch, unscored, sampler, study.evaluation.val_episodes):
        write_scores(folder, trial, scored)


def fresh_scores(folder: Folder, trial: Trial) -> Evaluation:
    return read_scores(folder / CONFIRMATION, trial)


def _read_scores(folder: Folder, runs: Sequence[Trial]) -> Reruns:
    working = [trial for trial in runs if trial.state == "finished"]
    scored = [fresh_scores(folder, trial) for trial in working]
    auc_RE = np.array([each.auc_per_episode for each in scored])
    f1_RE = np.array([each.f1_per_episode for each in scored])
    return Reruns(runs[0].model, runs[0].origin, [trial.number for trial in working], auc_RE, f1_RE)
