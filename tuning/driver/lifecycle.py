"""What surrounds the work of any launch: MLflow, the cluster, and the record of how it ended."""

import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tuning.driver.launch import Launch
from tuning.driver.rehearsing import measured, rehearse_for_launch
from tuning.driver.signals import Interruption
from tuning.record.entries import SearchState
from tuning.record.folder import StorageError
from tuning.record.record import Record
from tuning.record.summary import summary_kept_current, write_summary
from tuning.terminal import complain, redact
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store
from tuning.versions import versions
from vhaf.errors import first_line


@contextmanager
def launched(launch: Launch, record: Record) -> Iterator[Launch]:
    """With Ray running, and a plan that the nodes have tried."""
    launch.clock.add(record.search.seconds)
    with _recording_the_end(record, launch):
        launch.cluster.start()
        launch.interruption.listen()
        yield measured(launch, rehearse_for_launch(launch))


@contextmanager
def _recording_the_end(record: Record, launch: Launch) -> Iterator[None]:
    def end(state: SearchState, error: str | None = None) -> None:
        record.guard()
        record.end(state, error, seconds=launch.clock.seconds)

    study = launch.study.model_dump()
    record.update_search(
        state="running", ended=None, error=None, reported=None, study=study, versions=versions()
    )
    try:
        yield
    except KeyboardInterrupt:
        end("interrupted")
        raise
    except Exception as error:
        with suppress(StorageError):  # a full disk cannot be told that it is full
            end("failed", redact(first_line(error)))
        raise
    end("finished")


@contextmanager
def mirrored(record: Record, store: Store, interruption: Interruption) -> Iterator[None]:
    """Keeps the summary and MLflow current, and completes both however the launch ends."""
    mirror = Mirror(record, store)
    try:
        with summary_kept_current(record):
            yield
    finally:
        record.guard()
        _write_summary_if_possible(record)
        try:
            is_whole = mirror.close(interruption.grace_seconds if interruption.signal else math.inf)
        finally:
            _write_summary_if_possible(record)
        if not is_whole:
            cause = f" ({mirror.problem})" if mirror.problem else ""
            command = shlex.join(["vhaf", "sync", str(record.folder)])
            complain(f"warning: MLflow lacks part of this search{cause}. To complete it: {command}")


def _write_summary_if_possible(record: Record) -> None:
    try:
        write_summary(record)
    except StorageError as error:
        complain(f"warning: {error}")
