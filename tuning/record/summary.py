"""`summary.json` and `trials.parquet`: views of the record for users' scripts."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from tuning.record.entries import Trial
from tuning.record.folder import StorageError
from tuning.record.outcome import verdict
from tuning.record.record import LINKS, SUMMARY, TRIALS_TABLE, Record
from tuning.record.reruns import confirmation
from tuning.record.tables import write_table

_FORMAT = 1
_FIGURES = ("val_auc", "val_auc_margin", "val_f1", "val_f1_margin")
_REST_PER_WRITE = 50  # so that a long summary takes no more of the driver's time than a short one


def _row(trial: Trial, record: Record) -> dict[str, Any]:
    return {
        "number": trial.number if trial.number >= 0 else None,
        "model": trial.model,
        "params": {name: value for name, value in trial.kept_params.items() if name != "model"},
        "role": trial.role,
        "origin": trial.origin,
        "method": trial.method,
        "seed": trial.seed,
        "state": trial.state,
        "episodes": trial.episodes,
        "best_episodes": trial.best.episodes if trial.steps else None,
        **(trial.best.figures() if trial.steps else dict.fromkeys(_FIGURES)),
        **trial.test,
        "seconds": sum(step.seconds for step in trial.steps),
        "error": trial.error,
        "run_id": record.links.trial_runs.get(trial.number),
    }


def _tested(trial: Trial, test: dict[str, float], record: Record) -> dict[str, Any]:
    return (
        {"test_auc": None, "test_f1": None}
        | _row(trial, record)
        | test
        | {"thresholds": trial.best.thresholds}
    )


def summarise(record: Record) -> dict[str, Any]:
    search, leader, winner = record.search, record.leader, record.winner
    selection, partner = search.selection, search.selection.partner
    return {
        "format": _FORMAT,
        "state": search.state,
        "error": search.error,
        "mlflow": record.links.model_dump(include={"tracking_uri", "experiment_id", "run_id"}),
        "trials": [_row(trial, record) for trial in record.trials],
        "best": leader and _tested(leader, winner.test if winner else {}, record),
        "first": record.first and _tested(record.first, record.first_test, record),
        "untrained": search.untrained and _tested(search.untrained, {}, record),
        "verdict": verdict(record),
        "partner": None if partner is None else _row(record.trial(partner), record),
        "refitted_rows": winner and winner.refitted_rows,
        "scarce_classes": winner and winner.scarce,
        "over_earlier": (winner and winner.over_earlier) or None,
        "confirmation": confirmation(record) if selection.reruns else None,
        "playoff": selection.playoff,
    }


def write_summary(record: Record) -> None:
    summary = summarise(record)
    record.links.write(record.folder, LINKS)
    record.folder.write(SUMMARY, json.dumps(summary, indent=1).encode())
    rows = [{**row, **row["params"]} for row in summary["trials"]]
    columns = dict.fromkeys(name for row in rows for name in row if name != "params")
    table = pa.table({name: [row.get(name) for row in rows] for name in columns})
    write_table(record.folder, TRIALS_TABLE, table)


@contextmanager
def summary_kept_current(record: Record) -> Iterator[None]:
    stopping = threading.Event()

    def keep_writing() -> None:
        written, rest = None, 0.0
        while not stopping.wait(rest):
            started = time.thread_time()
            if (current := (record.changes, record.links)) != written:
                with suppress(StorageError):  # the driver's own next write reports it
                    write_summary(record)
                    written = current
            rest = max(0.5, _REST_PER_WRITE * (time.thread_time() - started))

    thread = threading.Thread(target=keep_writing, name="summary", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
