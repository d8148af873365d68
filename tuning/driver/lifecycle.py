"""What surrounds the work of any launch: MLflow, the cluster, and the record of how it ended."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tuning.cluster.nodes import Cluster, live_nodes
from tuning.cluster.plan import Plan
from tuning.cluster.probe import check_nodes
from tuning.cluster.shipping import Shipment
from tuning.driver.launch import Launch
from tuning.driver.signals import Interruption
from tuning.record.entries import SearchState
from tuning.record.folder import Folder, StorageError
from tuning.record.lock import Guard
from tuning.record.record import Record, read_links
from tuning.record.summary import summary_kept_current, write_summary
from tuning.redaction import redact
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.terminal import complain
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store
from tuning.versions import versions
from vhaf.errors import first_line


def store_for_launch(folder: Folder) -> Store:
    """An MLflow that has never answered this search is a mistake. One that has is only away."""
    recorded = read_links(folder).tracking_uri
    store = Store.in_use(recorded)
    if recorded != str(store):
        store.check()
    return store


@contextmanager
def launched(
    study: Study,
    record: Record,
    pretrained: PretrainedModels,
    cluster: Cluster,
    plan: Plan,
    holds_folder: Guard,
    interruption: Interruption,
) -> Iterator[Launch]:
    def guard() -> None:
        interruption.check()
        holds_folder()

    with _recording_the_end(record, study, holds_folder):
        cluster.start()
        interruption.listen()
        check_nodes(plan.usable(live_nodes()), record.folder)
        yield Launch(study, record, plan, Shipment.of(pretrained.sources), guard)


@contextmanager
def _recording_the_end(record: Record, study: Study, holds_folder: Guard) -> Iterator[None]:
    def end(state: SearchState, error: str | None = None) -> None:
        holds_folder()
        record.end(state, error)

    record.update_search(
        state="running", ended=None, error=None, reported=None, study=study.model_dump(), versions=versions()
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
def mirrored(record: Record, store: Store, holds_folder: Guard, interruption: Interruption) -> Iterator[None]:
    """Keeps the summary and MLflow current, and completes both however the launch ends."""
    mirror = Mirror(record, store)
    try:
        with summary_kept_current(record):
            yield
    finally:
        holds_folder()
        _write_summary_if_possible(record)
        try:
            is_whole = mirror.close(interruption.grace_seconds if interruption.signal else None)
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
