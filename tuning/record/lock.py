"""One writer at a time for a search folder."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import psutil
from filelock import Timeout

from tuning.record.entries import Damaged, Entry
from tuning.record.folder import Folder, StorageError
from tuning.terminal import say
from vhaf.errors import VhafError
from vhaf.storage import locked

HOLDER = "holder.json"
LOCK = ".lock"
STOP = "stop.json"
HEARTBEAT_SECONDS = 3.0
_MISSED_BEATS = 10
_SILENT_SECONDS = 300

Guard = Callable[[], None]  # raises if the folder has passed to another process


class InUse(VhafError):
    """Another process holds the folder."""


class Holder(Entry):
    host: str
    pid: int
    since: float  # when the process began, since a pid can be reused
    token: str
    beats: int = 0

    def is_dead_neighbour(self) -> bool:
        if self.host != socket.gethostname():
            return False
        try:
            process = psutil.Process(self.pid)
            return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - self.since) > 2
        except psutil.NoSuchProcess:
            return True

    def __str__(self) -> str:
        return (
            f"process {self.pid} on {self.host}, started {datetime.fromtimestamp(self.since, UTC):%F %T} UTC"
        )


@contextmanager
def exclusive(folder: Folder, on_stop: Callable[[], None] | None = None) -> Iterator[Guard]:
    """`on_stop` is called, from another thread, when someone asks this holder to stop."""
    me = Holder(
        host=socket.gethostname(),
        pid=os.getpid(),
        since=psutil.Process().create_time(),
        token=secrets.token_hex(),
    )
    with ExitStack() as held:
        try:
            has_lock = folder.on_disk and held.enter_context(locked(folder.on_disk / LOCK, timeout=1))
        except Timeout:
            raise _in_use(folder) from None
        guard = held.enter_context(_named(folder, me) if has_lock else _lease(folder, me))
        if on_stop:
            held.enter_context(_watching_for_stop(folder, me, on_stop))
        yield guard


def living_holder(folder: Folder) -> Holder | None:
    """As far as can be told at once. Only a lease on another machine goes by the clock."""
    if not (holder := _holder(folder)) or holder.is_dead_neighbour():
        return None
    if holder.host == socket.gethostname():
        return holder
    if not holder.beats and folder.on_disk:
        with suppress(Timeout, OSError), locked(folder.on_disk / LOCK, timeout=0) as has_lock:
            if has_lock:
                return None
        return holder
    written = folder.filesystem.get_file_info(f"{folder.path}/{HOLDER}").mtime
    return holder if written and time.time() - written.timestamp() < _SILENT_SECONDS else None


def ask_to_stop(folder: Folder, holder: Holder) -> None:
    """Through the folder, which is all that a job's driver shares with its user."""
    holder.write(folder, STOP)


@contextmanager
def _watching_for_stop(folder: Folder, me: Holder, on_stop: Callable[[], None]) -> Iterator[None]:
    ending = threading.Event()

    def watch() -> None:
        while not ending.wait(HEARTBEAT_SECONDS / 3):
            with suppress(StorageError):
                if (asked := _holder(folder, STOP)) and asked.token == me.token:
                    on_stop()
                    return

    threading.Thread(target=watch, name="stop", daemon=True).start()
    try:
        yield
    finally:
        ending.set()
        with suppress(StorageError):
            folder.delete(STOP)


def _holder(folder: Folder, name: str = HOLDER) -> Holder | None:
    with suppress(Damaged):
        return Holder.read(folder, name) if folder.exists(name) else None
    return None


def _in_use(folder: Folder) -> InUse:
    return InUse(f"{folder} is in use by {_holder(folder) or 'another process'}; wait for it or stop it")


@contextmanager
def _named(folder: Folder, me: Holder) -> Iterator[Guard]:
    """Under a lock, which the system releases when its holder dies, the file only tells others who it is."""
    try:
        me.write(folder, HOLDER)
        yield lambda: None
    finally:
        folder.delete(HOLDER)


@contextmanager
def _lease(folder: Folder, me: Holder) -> Iterator[Guard]:
    """Where there are no locks, the holder keeps rewriting a file. No two clocks are compared."""
    if (other := _holder(folder)) and not other.is_dead_neighbour():
        say(f"Waiting up to {HEARTBEAT_SECONDS * _MISSED_BEATS:.0f} s for a sign of life from {other}")
        for _ in range(_MISSED_BEATS):
            time.sleep(HEARTBEAT_SECONDS)
            if (current := _holder(folder)) is None:
                break
            if current != other:
                raise _in_use(folder)
    me.write(folder, HOLDER)
    time.sleep(HEARTBEAT_SECONDS / 3)  # of two that arrive together, the later write wins
    if _holder(folder) != me:
        raise _in_use(folder)
    stopping, lost = threading.Event(), threading.Event()
    renewed = time.time()

    def check_holder() -> None:
        if (current := _holder(folder)) and current.token != me.token:
            lost.set()

    def beat() -> None:
        nonlocal me, renewed
        while not stopping.wait(HEARTBEAT_SECONDS) and not lost.is_set():
            with suppress(StorageError):
                check_holder()
                if not lost.is_set():
                    me = me.but(beats=me.beats + 1)
                    me.write(folder, HOLDER)
                    renewed = time.time()

    def guard() -> None:
        if time.time() - renewed > HEARTBEAT_SECONDS * _MISSED_BEATS / 2:  # this process was suspended
            check_holder()
        if lost.is_set():
            raise _in_use(folder)

    thread = threading.Thread(target=beat, name="lease", daemon=True)
    thread.start()
    try:
        yield guard
    finally:
        stopping.set()
        thread.join()
        if not lost.is_set():
            with suppress(StorageError):
                folder.delete(HOLDER)
