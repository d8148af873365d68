"""Sends the runs' files from threads of their own, so that a slow or refused one holds up nothing else."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from mlflow.exceptions import MlflowException

from tuning.record.entries import Search, Trial
from tuning.record.record import Record
from tuning.terminal import complain
from tuning.tracking.artifacts import RunArtifacts, Wanted
from tuning.tracking.runs import STORED_TAG, Mirrored
from tuning.tracking.store import Store, explain
from vhaf.data.notes import counted
from vhaf.errors import http_status

MISSING_TAG = "not_uploaded"
_THREADS = 3
_PAUSE_SECONDS, _LONGEST_RETRY_SECONDS = 0.5, 120.0
_REFUSALS = (400, 401, 403, 404, 405, 413, 507)  # that the same request would meet again
_FAILURES_OF_AN_OUTAGE = 3


@dataclass
class _Job:
    number: int | None
    entry: Search | Trial
    is_running: bool = False
    failures: int = 0
    not_before: float = 0
    problem: str | None = None


class Uploads:
    def __init__(
        self, record: Record, store: Store, runs: Callable[[], Mapping[int | None, Mirrored]]
    ) -> None:
        self._record, self._store, self._runs = record, store, runs
        self._keeps_all = record.study.resources.keep_checkpoints == "all"
        self._jobs: dict[int | None, _Job] = {}  # that are not done, by trial
        self._seen: dict[int | None, Search | Trial] = {}
        self._changes = -1
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._patience, self._progressed, self._streak = math.inf, time.monotonic(), 0
        self._has_complained = False
        for _ in range(_THREADS):
            threading.Thread(target=self._run, name="uploads", daemon=True).start()

    def hurry(self, patience: float) -> None:
        """From now on a failed upload is soon tried again, until `patience` after the last success."""
        with self._lock:
            self._patience, self._progressed, self._streak = patience, time.monotonic(), 0
            for job in self._jobs.values():
                job.not_before = job.not_before if math.isinf(job.not_before) else 0

    def is_busy(self) -> bool:
        with self._lock:
            return any(job.is_running or self._is_worth_trying(job) for job in self._open_jobs().values())

    def stop(self) -> str | None:
        """What is missing, if anything."""
        self._stopped.set()
        with self._lock:
            missing = list(self._open_jobs().values())
        cause = next((job.problem for job in missing if job.problem), "no time was left")
        return f"files of {counted(len(missing), 'run')}: {cause}" if missing else None

    def _open_jobs(self) -> dict[int | None, _Job]:
        if self._changes != self._record.changes:
            self._changes = self._record.changes
            # A running trial's best checkpoint would soon be superseded, so it waits.
            for trial in self._record.trials:
                if trial is not self._seen.get(trial.number) and (
                    trial.state != "running" or self._keeps_all
                ):
                    self._note(trial.number, trial)
            self._note(None, self._record.search)
        return self._jobs

    def _note(self, number: int | None, entry: Search | Trial) -> None:
        if number in self._jobs and self._jobs[number].is_running:
            self._changes = -1  # look again when it has ended
        elif number not in self._seen or _differs(self._seen[number], entry):
            self._seen[number], self._jobs[number] = entry, _Job(number, entry)

    def _is_worth_trying(self, job: _Job) -> bool:
        is_doubtful = job.failures or self._streak >= _FAILURES_OF_AN_OUTAGE
        is_late = time.monotonic() - self._progressed > self._patience
        return math.isfinite(job.not_before) and not (is_doubtful and is_late)

    def _claim(self) -> tuple[_Job, Mirrored] | None:
        with self._lock:
            runs = self._runs()
            for number, job in self._open_jobs().items():
                is_due = number in runs and job.not_before <= time.monotonic() and self._is_worth_trying(job)
                if is_due and not job.is_running:
                    job.is_running = True
                    return job, runs[number]
        return None

    def _run(self) -> None:
        while not self._stopped.is_set():
            if not (claimed := self._claim()):
                self._stopped.wait(_PAUSE_SECONDS if math.isinf(self._patience) else 0.05)
                continue
            try:
                failures = self._send(*claimed)
            except Exception as error:  # whatever it is, it must not end the search
                failures = [("its files", error)]
            with self._lock:
                self._conclude(claimed[0], failures)

    def _send(self, job: _Job, run: Mirrored) -> list[tuple[str, Exception]]:
        folder, entry = self._record.folder, job.entry
        wanted = (
            Wanted.of_trial(folder, entry) if isinstance(entry, Trial) else Wanted.of_search(folder, entry)
        )
        if run.stored == wanted.mark:
            return []
        failures = list(RunArtifacts(self._store, run.artifact_uri).complete(wanted))
        client, was_incomplete = self._store.client(), run.stored == MISSING_TAG
        if failures:
            client.set_tag(run.run_id, MISSING_TAG, f"{_problem(failures)}. The search folder has it")
        elif was_incomplete:
            with suppress(MlflowException):  # an earlier request may have arrived after all
                client.delete_tag(run.run_id, MISSING_TAG)
        stored = MISSING_TAG if failures else wanted.mark
        if failures or was_incomplete or not run.artifact_uri.startswith("file:"):  # a disk is quicker to ask
            client.set_tag(run.run_id, STORED_TAG, stored)
        run.stored = stored
        return failures

    def _conclude(self, job: _Job, failures: list[tuple[str, Exception]]) -> None:
        job.is_running = False
        if not failures:
            del self._jobs[job.number]
            self._progressed, self._streak = time.monotonic(), 0
            return
        job.problem, job.failures = _problem(failures), job.failures + 1
        if all(http_status(error) in _REFUSALS for _, error in failures):
            job.not_before = math.inf
            if not self._has_complained:
                complain(f"warning: MLflow at {self._store} refuses {job.problem}; all else goes on")
            self._has_complained = True
            return
        pause = (
            min(2.0 ** min(job.failures, 10), _LONGEST_RETRY_SECONDS)
            if math.isinf(self._patience)
            else _PAUSE_SECONDS
        )
        job.not_before, self._streak = time.monotonic() + pause, self._streak + 1


def _differs(before: Search | Trial, after: Search | Trial) -> bool:
    """A search's entry changes all the time, and its files seldom."""
    if isinstance(before, Search) and isinstance(after, Search):
        return (before.study, before.reported) != (after.study, after.reported)
    return True


def _problem(failures: list[tuple[str, Exception]]) -> str:
    name, error = failures[0]
    return f"{name} ({explain(error)})"
