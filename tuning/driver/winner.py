"""Scores the best trial on the test data, which no choice sees, and writes `best/`."""

from functools import partial

from tuning.driver.launch import Launch
from tuning.driver.on_workers import Job, run_jobs
from tuning.record.entries import Trial, Winner, now
from tuning.record.record import ANALYSIS, BEST, Record
from tuning.tasks.task import Task
from tuning.terminal import say
from tuning.worker.jobs import ship
from vhaf.storage.manifest import MANIFEST


def is_crowned(record: Record) -> bool:
    return record.winner_is_current and (record.folder / BEST).exists(MANIFEST)


def crown(launch: Launch, task: Task, trial: Trial) -> None:
    record = launch.record
    say(f"Trial {trial.number} is the best on validation, and goes on to the test {launch.study.held_out}")
    job = Job(partial(ship, task, record.folder, record.search), trial, partial(task.shipping_prompts, trial))
    ((_, shipped),) = run_jobs(launch, [job])
    winner = Winner(
        number=trial.number,
        episodes=trial.best.episodes,
        at=now(),
        test=shipped.test,
        refitted_rows=shipped.refitted_rows,
    )
    shipped.findings.but(winner_at=winner.at).write(record.folder, ANALYSIS)
    record.update_search(winner=winner)
