"""What a search is about to do, and what came of it, in a few lines."""

import shlex
import shutil
from contextlib import suppress

from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.driver.progress import print_leaderboard
from tuning.record.folder import Folder
from tuning.record.outcome import remarks, winner_scores
from tuning.record.record import BEST, REPORT, Record
from tuning.studies.duration import format_duration
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.terminal import complain, say
from tuning.tracking.store import Store, comparison_url
from vhaf.data.vocabulary import misfit, plain_tokenizer
from vhaf.errors import InputError

_HEAD_BYTES = 26e6  # VHAF's on BERT-base at the largest d3 of the shipped studies


def _reruns(study: Study) -> int:
    asked = study.confirmation
    return asked.seeds * (max(asked.top, asked.reference) + asked.reference * len(study.search_space.models))


def print_plan(task: Task, folder: Folder, cluster: Cluster, plan: Plan, store: Store) -> None:
    study = task.study
    say(f"Data:      {study.data}: {task}")
    for note in task.notes:
        say(f"           {note}")
    time, most = study.budget.time, f"{study.asha.max_episodes:,} {study.unit}"
    limit = f" or {format_duration(time)}" if time else ""
    say(f"Budget:    {study.budget.trials} trials{limit}, each of up to {most}")
    if reruns := _reruns(study):
        say(f"           and then {reruns} full reruns, to confirm the winner")
    at_once = plan.live_limit(cluster.nodes)
    say(f"Resources: {cluster}; {at_once} trial{'s' * (at_once > 1)} at a time, each with {plan.need}")
    say(f"Folder:    {folder}")
    say(f"MLflow:    {store}")


def warn_of_vocabulary(task: Task) -> None:
    study, texts = task.study, task.validation().table["text"].to_pylist()
    space = study.search_space
    for encoder in dict.fromkeys(
        name for model in space.models for name in space.extremes(model, "encoder", study.episode)
    ):
        with suppress(InputError):  # a tokenizer that only transformers can run cannot be asked
            if warning := misfit(texts, encoder, plain_tokenizer(encoder)):
                complain(f"warning: {warning}")


def print_disk(task: Task, pretrained: PretrainedModels, folder: Folder, plan: Plan) -> None:
    study, checkpoint = task.study, pretrained.trainable_bytes + _HEAD_BYTES
    asha, trials = study.asha, study.budget.trials
    # ASHA lets one trial in `reduction` pass each rung.
    likely_steps = sum(
        asha.reduction ** -sum(rung <= done for rung in asha.rungs)
        for done in range(0, asha.max_episodes, asha.episodes_per_step)
    )
    best = sum(path.stat().st_size for source in pretrained.sources.values() for path in source.files())
    # A resume state holds each model's weights and two moments.
    fixed = best + 3 * checkpoint * task.models_per_trial * plan.concurrent
    fixed += _reruns(study) * asha.max_steps * checkpoint
    likely, most = (fixed + trials * steps * checkpoint for steps in (likely_steps, asha.max_steps))
    say(f"Disk:      about {likely / 1e9:.1f} GB, at most {most / 1e9:.1f} GB, and as much again in MLflow")
    if path := folder.on_disk:
        existing = next(each for each in (path, *path.parents) if each.exists())
        say(f"           {shutil.disk_usage(existing).free / 1e9:.0f} GB is free")


def print_outcome(record: Record, study: Study, store: Store) -> None:
    say()
    print_leaderboard(record, study)
    if verdict := record.search.verdict:
        say("\n".join(["", *verdict.sentences()]))
    if winner := record.search.winner:
        scores = winner_scores(record, study, "{:.4f}".format)
        say(f"\nBest: trial {winner.number}. On the test {study.held_out}: {scores}")
        for line in remarks(record, study):
            say(line)
    if study.data == "sample":
        say("The sample is model-written and model-labelled: its scores are a demonstration, not a result")
    say(f"Model: {record.folder / BEST}")
    say(f"Report: {record.folder / REPORT}\n")
    experiment = record.links.experiment_id
    view = comparison_url(str(store), experiment) if store.is_server and experiment else "vhaf ui"
    say(f"Compare the runs:   {view}")
    if study.task == "own" and record.folder.on_disk:
        say(f"Label sentences:    {shlex.join(['vhaf', 'predict', str(record.folder / BEST), 'new.txt'])}")
    say(f"Promote the winner: {shlex.join(['vhaf', 'promote', str(record.folder)])}")
