"""Files on this machine: their home, fingerprints, locks, and writing them whole or not at all."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock


def vhaf_home() -> Path:
    return Path(os.environ.get("VHAF_HOME") or "~/.vhaf").expanduser().resolve()


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_SCRATCH, _LOCK, _WORK = ".partial-vhaf-", "lock", "work"


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[bool]:
    """On a disk without locks it gives False and holds nothing: a marker would outlive a killed holder."""
    lock = FileLock(path, timeout=timeout, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A path on the disk of `target`, to fill and rename. It clears away those of killed processes."""
    for work in target.parent.glob(f"{_SCRATCH}*/{_WORK}"):
        # Not `locked`, which would create the file anew in a folder that its owner is just removing.
        with suppress(OSError), work.with_name(_LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(work.parent)
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=_SCRATCH) as scratch,
        locked(Path(scratch, _LOCK)),
    ):
        Path(scratch, _WORK).mkdir()  # only now, so that no one takes the folder for an abandoned one
        yield Path(scratch, _WORK, target.name)


@contextmanager
def created_once(target: Path) -> Iterator[Path | None]:
    """A path to fill, which then becomes `target`, or None if that exists. Without locks, the first wins."""
    with locked(target.with_suffix(".lock")):
        if target.exists():
            yield None
            return
        with scratch_beside(target) as partial:
            yield partial
            if not target.exists():
                partial.rename(target)
