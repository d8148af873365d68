"""Keeps MLflow in step with the record from a thread, so that training never waits for it."""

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
from vhaf.errors import VhafError

_PAUSE_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 10.0
_OUTAGE_SECONDS = 15.0  # at the end, how long to go on trying an MLflow that fails
_STALL_SECONDS = 600.0  # and how long to wait for one upload


class Mirror:
    def __init__(self, record: Record, store: Store) -> None:
        self._record, self._store = record, store
        self._closing, self._wake = threading.Event(), threading.Event()
        self._progressed = time.monotonic()
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._run, name="mirror", daemon=True)
        self._thread.start()

    def close(self, seconds: float | None = None) -> bool:
        """Whether MLflow has the whole record. Waits while the mirror gains ground, at most `seconds`."""
        started = self._progressed = time.monotonic()
        self._closing.set()
        self._wake.set()
        while self._thread.is_alive():
            now = time.monotonic()
            if now - self._progressed > (_OUTAGE_SECONDS if self.problem else _STALL_SECONDS):
                return False
            if seconds is not None and now - started > seconds:
                return False
            self._thread.join(0.05)
        return True

    def _run(self) -> None:
        runs: Runs | None = None
        done: set[str] = set()
        pause = _PAUSE_SECONDS
        while True:
            is_last = self._closing.is_set()
            try:
                runs = runs or Runs(self._record, self._store)
                for piece in runs.catch_up():
                    if piece not in done:  # repeating an upload before the same failure gains no ground
                        done.add(piece)
                        self._progressed = time.monotonic()
            except Exception as error:  # whatever it is, it must not end the search
                if not self.problem:
                    complain(f"warning: MLflow at {self._store} fails ({explain(error)}); the record is safe")
                runs, self.problem = None, explain(error)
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
def synchronised(folder: Folder) -> Iterator[tuple[Record, Store]]:
    """The folder, locked, and an MLflow that has all of it."""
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
        if not is_whole:
            raise VhafError(
                f"MLflow at {store} still lacks part of the search: {mirror.problem or 'no answer'}"
            )
        yield record, store
