"""One launch of a search. Starting, resuming and extending are the same path."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from tuning.record.entries import SearchState, Trial, now
from tuning.record.folder import Folder, StorageError
from tuning.record.lock import Guard
from tuning.record.record import Record, read_links
from tuning.record.summary import summary_kept_current, write_summary
from tuning.redaction import redact
from tuning.report.page import write_report
from tuning.running.agenda import Agenda
from tuning.running.cluster import Cluster, live_nodes
from tuning.running.confirmation import confirm, is_confirmed, wanted_reruns
from tuning.running.label_words import candidates_for_training
from tuning.running.launch import Launch
from tuning.running.plan import Plan
from tuning.running.probe import check_nodes
from tuning.running.sampler import Sampler
from tuning.running.shipping import Shipment
from tuning.running.signals import Interruption
from tuning.running.supervisor import all_failed
from tuning.running.trials import run_trials
from tuning.running.winner import crown, is_crowned
from tuning.running.workload import Workload
from tuning.studies.inputs import PretrainedModels, label_word_settings
from tuning.studies.study import Study
from tuning.terminal import complain, say
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store
from tuning.versions import versions
from vhaf.data.dataset import Dataset
from vhaf.errors import first_line


def store_for_launch(folder: Folder) -> Store:
    """An MLflow that has never answered this search is a mistake. One that has is only away."""
    recorded = read_links(folder).tracking_uri
    store = Store.in_use(recorded)
    if recorded != str(store):
        store.check()
    return store


def has_trials_left(record: Record, study: Study, sampler: Sampler) -> bool:
    trials, budget = record.searched, study.budget
    if (
        budget.time is not None
        and record.search.seconds >= budget.time
        and any(trial.steps for trial in trials)
    ):
        return False
    return any(not trial.has_ended for trial in trials) or (
        len(trials) < budget.trials and sampler.choose(trials) is not None
    )


def drive(
    study: Study,
    dataset: Dataset,
    pretrained: PretrainedModels,
    record: Record,
    cluster: Cluster,
    plan: Plan,
    store: Store,
    holds_folder: Guard,
    interruption: Interruption,
) -> None:
    def guard() -> None:
        interruption.check()
        holds_folder()

    sampler = Sampler(study, pretrained.depths, record.search.warm_start)
    agenda = Agenda.of_search(record, study, sampler) if has_trials_left(record, study, sampler) else None
    is_settled = is_confirmed(record, wanted_reruns(record, study, pretrained.depths)) and is_crowned(record)
    with mirrored(record, store, holds_folder, interruption):
        if not agenda and is_settled and record.search.state == "finished":
            say("Nothing is left to do within this budget. A larger --trials or --time extends the search")
        else:
            with _recording_the_end(record, study, holds_folder):
                cluster.start()
                interruption.listen()
                check_nodes(plan.usable(live_nodes()), record.folder)
                launch = Launch(study, record, plan, Shipment.of(pretrained.sources), guard)
                _search(launch, dataset, agenda, pretrained.depths)
        if not record.search.reported:
            write_report(record)
            record.update_search(reported=now())


def _search(launch: Launch, dataset: Dataset, agenda: Agenda | None, depths: Mapping[str, int]) -> None:
    study, record = launch.study, launch.record

    def workload(label_words: Iterable[tuple[str, str, int]]) -> Workload:
        candidates = candidates_for_training(launch, dataset, label_words)
        return Workload(study, launch.plan, dataset.train, dataset.val, launch.models, candidates)

    def workload_for(trials: list[Trial]) -> Workload:
        augmented = [trial for trial in trials if trial.params["m"]]
        return workload(
            (each.params["mlm"], each.params["label_words_from"], each.seed) for each in augmented
        )

    if agenda:
        record.update_search(verdict=None)
        run_trials(launch, agenda, workload((*each, study.seed) for each in label_word_settings(study)))
    record.interrupt_trials()
    confirm(launch, depths, dataset.val, workload_for)
    if not (leader := record.leader):
        raise all_failed(record.trials)
    if not is_crowned(record):
        crown(launch, leader, dataset)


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
