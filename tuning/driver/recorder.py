"""Writes the trials into the record from a thread, so that Tune's loop never waits for storage.

A worker reports a step while its weights are still being written. The record gets that version of the trial
only when every file that it names is there.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

from tuning.record.entries import Trial
from tuning.record.record import Record, trial_folder

_PAUSE_SECONDS = 0.2
_AT_ONCE = 16  # a bucket answers slowly, but many requests at once


class Recorder:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.latest = {trial.number: trial for trial in record.trials}  # whether written or not
        self.seconds = record.search.seconds
        self._safe = dict(self.latest)
        self._waiting: dict[int, list[Trial]] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._error: Exception | None = None
        self._pool = ThreadPoolExecutor(1 if record.folder.on_disk else _AT_ONCE, "recorder")
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add(self, trial: Trial) -> None:
        self.latest[trial.number] = trial
        with self._lock:
            self._waiting.setdefault(trial.number, []).append(trial)

    def rewind(self, number: int) -> Trial:
        """The latest version that needs no file from a worker that is gone."""
        with self._lock:
            kept = [each for each in self._waiting.pop(number, ()) if each.files <= self._known_files(number)]
            if kept:
                self._waiting[number] = kept
            self.latest[number] = kept[-1] if kept else self._safe[number]
        return self.latest[number]

    def is_written(self, number: int) -> bool:
        """Whether all files of its latest version have arrived."""
        return number not in self._waiting

    def check(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> list[int]:
        """The trials whose last files have not arrived."""
        self._closing.set()
        self._thread.join()
        self._pool.shutdown()
        return sorted(self._waiting)

    def _run(self) -> None:
        try:
            while not self._closing.wait(_PAUSE_SECONDS):
                self._write_what_is_ready()
            self._write_what_is_ready()
        except Exception as error:
            self._error = error

    def _write_what_is_ready(self) -> None:
        with self._lock:
            numbers = sorted(self._waiting)
        # New trials go in order, or a kill could leave a gap in their numbers.
        new = [number for number in numbers if number not in self._safe]
        for number in new:
            self._advance(number)
        list(self._pool.map(self._advance, (number for number in numbers if number not in new)))
        if (seconds := self.seconds) != self._record.search.seconds:
            self._record.guard()
            self._record.update_search(seconds=seconds)

    def _advance(self, number: int) -> None:
        folder, present = trial_folder(self._record.folder, number), self._known_files(number)
        if any(each.files - present for each in self._waiting.get(number, ())):
            present |= folder.files().keys()  # NFS would remember that a single file was missing
        with self._lock:
            versions = self._waiting.get(number, [])
            if not (ready := [at for at, each in enumerate(versions) if each.files <= present]):
                return
            *passed, trial = versions[: ready[-1] + 1]
            del versions[: ready[-1] + 1]
            if not versions:
                del self._waiting[number]
            self._safe[number] = trial
        self._record.guard()
        self._record.save_trial(trial)
        if not trial.has_ended:
            for name in set().union(*(each.files for each in passed)) - trial.files:
                folder.delete(name)

    def _known_files(self, number: int) -> set[str]:
        return self._safe[number].files if number in self._safe else set()
