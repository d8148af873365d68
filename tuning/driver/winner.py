"""Scores the best trial on the test data, which no choice sees, and writes `best/`."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from tuning.cluster.nodes import live_nodes
from tuning.driver.launch import Launch
from tuning.driver.on_workers import Job, run_jobs
from tuning.record.entries import Search, Trial, Winner, now
from tuning.record.folder import Folder
from tuning.record.record import ANALYSIS, BEST, Record
from tuning.record.weights import best_checkpoint
from tuning.tasks.task import Shipped, Task, Workbench
from tuning.terminal import say
from vhaf.storage.model_folder import MANIFEST


def is_crowned(record: Record) -> bool:
    return record.winner_is_current and (record.folder / BEST).exists(MANIFEST)


def crown(launch: Launch, task: Task, trial: Trial) -> None:
    record = launch.record
    say(f"Trial {trial.number} is the best on validation, and goes on to the test {launch.study.held_out}")
    job = Job(
        partial(_ship, task, record.folder, record.search), trial, partial(task.shipping_prompts, trial)
    )
    ((_, shipped),) = run_jobs(replace(launch, plan=launch.plan.for_one_task(live_nodes())), [job])
    winner = Winner(
        number=trial.number,
        episodes=trial.best.episodes,
        at=now(),
        test=shipped.test,
        refitted_rows=shipped.refitted_rows,
    )
    shipped.findings.but(winner_at=winner.at).write(record.folder, ANALYSIS)
    record.update_search(winner=winner)


def _ship(task: Task, folder: Folder, search: Search, trial: Trial, bench: Workbench) -> Shipped:
    with tempfile.TemporaryDirectory(prefix="vhaf-best-") as scratch:
        shipped = task.ship(search, trial, best_checkpoint(folder, trial), bench, Path(scratch, BEST))
        _replace(folder / BEST, Path(scratch, BEST))
    return shipped


def _replace(best: Folder, model: Path) -> None:
    """The manifest goes first and comes last, so that a mixture of two models never loads."""
    names = {path.relative_to(model).as_posix() for path in model.rglob("*") if path.is_file()}
    best.delete(MANIFEST)
    for name in best.files().keys() - names:
        best.delete(name)
    for name in [*sorted(names - {MANIFEST}), MANIFEST]:
        best.upload(model / name, name)
