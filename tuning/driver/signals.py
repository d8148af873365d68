"""Ctrl-C and SIGTERM both end a launch in order."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

from tuning.terminal import complain


class Interruption:
    def __init__(self) -> None:
        self.signal: int | None = None

    def listen(self) -> None:
        """Call this again after `ray.init`, which installs handlers of its own."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._handle)

    def request(self) -> None:
        """From any thread. A command that a script started in the background ignores SIGINT."""
        is_heard = signal.getsignal(signal.SIGINT) != signal.SIG_IGN
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT if is_heard else signal.SIGTERM)

    def check(self) -> None:
        """For a signal whose exception a library swallowed."""
        if self.signal:
            raise KeyboardInterrupt

    @property
    def grace_seconds(self) -> float:
        """How long MLflow may take afterwards. `ray job stop` kills 3 s after its SIGTERM."""
        return 1.5 if self.signal == signal.SIGTERM else 5.0

    def _handle(self, number: int, frame: FrameType | None) -> None:
        is_first, self.signal = self.signal is None, self.signal or number
        if is_first:  # a second must not cut short the closing of the record
            raise KeyboardInterrupt


@contextmanager
def interruptible(last_word: str) -> Iterator[Interruption]:
    """After a signal, any exception becomes a last word, and the signal's exit status."""
    interruption = Interruption()
    interruption.listen()
    try:
        yield interruption
    except BaseException:
        if not interruption.signal:
            raise
        complain(last_word)
        _exit_at_once(128 + interruption.signal)


def _exit_at_once(status: int) -> NoReturn:
    """The same signal may have ended Ray, for which its own shutdown would then wait a minute."""
    import psutil

    for process in psutil.Process().children(recursive=True):  # an embedded Ray
        with suppress(psutil.NoSuchProcess):
            process.kill()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
