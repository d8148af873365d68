"""Keeps MLflow in step with the record from a thread, so that training never waits for it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tuning.record.folder import Folder
from tuning.record.lock import exclusive
from tuning.record.record import Record, check_is_search
from tuning.record.summary import write_summary
from tuning.terminal import complain, say
from tuning.tracking.runs import Runs
from tuning.tracking.store import Store, explain
from tuning.tracking.uploads import Uploads
from vhaf.errors import VhafError

_PAUSE_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 10.0
_OUTAGE_SECONDS = 15.0  # at the end, how long to go on trying an MLflow that fails
_STALL_SECONDS = 90.0  # and how long to wait for one that is silent


class Mirror:
    def __init__(self, record: Record, store: Store) -> None:
        self._record, self._store = record, store
        self._closing, self._wake = threading.Event(), threading.Event()
        self._progressed = time.monotonic()
        self._runs: Runs | None = None
        self.problem: str | None = None
        self.has_runs = False
        self._uploads = Uploads(record, store, lambda: runs.by_number if (runs := self._runs) else {})
        self._thread = threading.Thread(target=self._run, name="mirror", daemon=True)
        self._thread.start()

    def close(self, seconds: float = math.inf) -> bool:
        """Whether MLflow has the whole record. Waits while the mirror gains ground, at most `seconds`."""
        self._progressed = time.monotonic()
        deadline = self._progressed + seconds
        self._closing.set()
        self._wake.set()
        while self._thread.is_alive():
            limit = self._progressed + (_OUTAGE_SECONDS if self.problem else _STALL_SECONDS)
            if time.monotonic() > min(limit, deadline):
                return False
            self._thread.join(0.05)
        self.has_runs = True
        self._uploads.hurry(_OUTAGE_SECONDS)
        notice = time.monotonic() + _OUTAGE_SECONDS
        while self._uploads.is_busy() and time.monotonic() < deadline:
            if time.monotonic() > notice:
                notice = math.inf
                complain("Waiting for MLflow to take the last files. After Ctrl-C, `vhaf sync` sends them")
            time.sleep(0.05)
        self.problem = self._uploads.stop()
        return not self.problem

    def _run(self) -> None:
        done: set[str] = set()
        pause = _PAUSE_SECONDS
        while True:
            is_last = self._closing.is_set()
            try:
                self._runs = self._runs or Runs(self._record, self._store)
                for piece in self._runs.catch_up():
                    if piece not in done:  # repeating a request before the same failure gains no ground
                        done.add(piece)
                        self._progressed = time.monotonic()
            except Exception as error:  # whatever it is, it must not end the search
                if not self.problem:
                    complain(f"warning: MLflow at {self._store} fails ({explain(error)}); the record is safe")
                self._runs, self.problem = None, explain(error)
                pause = _PAUSE_SECONDS if self._closing.is_set() else min(2 * pause, _LONGEST_RETRY_SECONDS)
            else:
                if self.problem:
                    say("MLflow has caught up")
                self.problem, pause = None, _PAUSE_SECONDS
                if is_last:
                    return
            self._wake.wait(pause)
            self._wake.clear()


@contextmanager
def synchronised(folder: Folder, *, needs_files: bool = False) -> Iterator[tuple[Record, Store]]:
    """The folder, locked, and an MLflow that has all of its runs, and all of its files that it would take."""
    check_is_search(folder)
    with exclusive(folder):
        record = Record.open(folder)
        store = Store.in_use(record.links.tracking_uri)
        store.check()
        if record.search.state == "running":  # nobody held the folder, so its driver has died
            record.end("interrupted")
        mirror = Mirror(record, store)
        is_whole = mirror.close()
        write_summary(record)
        if not mirror.has_runs:
            raise VhafError(
                f"MLflow at {store} still lacks part of the search: {mirror.problem or 'no answer'}"
            )
        if needs_files and not is_whole:
            raise VhafError(f"MLflow at {store} has every run and metric, but lacks {mirror.problem}")
        yield record, store
