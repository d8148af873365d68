"""File locks that end with their process."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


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
def created_once(target: Path) -> Iterator[Path | None]:
    """A path to fill, which then becomes `target`, or None if that exists. Without locks, the first wins."""
    with locked(target.with_suffix(".lock")):
        if target.exists():
            yield None
            return
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            yield Path(scratch, target.name)
            if not target.exists():
                Path(scratch, target.name).rename(target)
