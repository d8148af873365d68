"""What surrounds the work of any launch: the record and its lock, the cluster, and MLflow."""

import math
import shlex
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tuning.driver.launch import Launch
from tuning.driver.rehearsing import measured, rehearse_for_launch
from tuning.driver.signals import Interruption
from tuning.record.entries import Search, SearchState, now
from tuning.record.folder import StorageError
from tuning.record.lock import exclusive
from tuning.record.lookup import check_same_search
from tuning.record.pinned import keep_local_models
from tuning.record.record import IGNORE, IGNORED, Record
from tuning.record.summary import summary_kept_current, write_summary
from tuning.terminal import complain, redact
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store
from tuning.versions import versions
from vhaf.errors import first_line


@contextmanager
def opened(launch: Launch, study_name: str, earlier: str | None = None) -> Iterator[Record]:
    """The folder's record, new or not, for this driver alone. Its test rows may be an `earlier` search's."""
    task, folder, pretrained = launch.task, launch.folder, launch.pretrained
    with exclusive(folder, launch.interruption.request) as guard:
        if check_same_search(folder, task.study, fingerprint := task.fingerprint(), pretrained.sources):
            record = Record.open(folder)
        else:
            search = Search(
                id=uuid.uuid4().hex,
                name=folder.name,
                study=task.study.model_dump(),
                study_name=study_name,
                data_fingerprint=fingerprint,
                classes=task.classes(),
                revisions=pretrained.revisions(),
                versions=versions(),
                started=now(),
                earlier=earlier,
            )
            record = task.create_record(folder, search)
        record.guard = guard
        if folder.on_disk and not folder.exists(IGNORE):
            folder.write(IGNORE, IGNORED)
        keep_local_models(folder, pretrained.sources)
        yield record


@contextmanager
def launched(launch: Launch, record: Record) -> Iterator[Launch]:
    """With Ray running, and a plan that the nodes have tried. The record gets how it ended."""

    def end(state: SearchState, error: str | None = None) -> None:
        record.guard()
        record.end(state, error, seconds=launch.clock.seconds)

    about = {"study": launch.study.model_dump(), "costs": launch.pretrained.costs, "versions": versions()}
    record.update_search(state="running", ended=None, error=None, reported=None, **about)
    launch.clock.add(record.search.seconds)
    try:
        launch.cluster.start()
        launch.interruption.listen()
        yield measured(launch, rehearse_for_launch(launch))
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
