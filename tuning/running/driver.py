"""One launch of a search. Starting, resuming and extending are the same path."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tuning.record.entries import SearchState
from tuning.record.folder import Folder, StorageError
from tuning.record.lock import Guard
from tuning.record.record import Record, read_links
from tuning.record.summary import summary_kept_current, write_summary
from tuning.redaction import redact
from tuning.running.cluster import Cluster, live_nodes
from tuning.running.label_words import candidates_for, prompts_of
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
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import EpisodeSampler
from vhaf.errors import first_line


def store_for_launch(folder: Folder) -> Store:
    """An MLflow that has never answered this search is a mistake. One that has is only away."""
    recorded = read_links(folder).tracking_uri
    store = Store.in_use(recorded)
    if recorded != str(store):
        store.check()
    return store


def has_trials_left(record: Record, study: Study, sampler: Sampler) -> bool:
    trials, budget = record.trials, study.budget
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

    sampler = Sampler(study, pretrained.depths)
    trials_left = has_trials_left(record, study, sampler)
    if not trials_left and is_crowned(record) and record.search.state == "finished":
        say("Nothing is left to do within this budget. A larger --trials or --time extends the search")
        with mirrored(record, store, holds_folder, interruption):
            return
    with mirrored(record, store, holds_folder, interruption), _recording_the_end(record, study, holds_folder):
        cluster.start()
        interruption.listen()
        check_nodes(plan.usable(live_nodes()), record.folder)
        launch = Launch(study, record, plan, Shipment.of(pretrained.sources), guard)
        if trials_left:
            candidates = _label_words(launch, dataset)
            run_trials(
                launch, sampler, Workload(study, plan, dataset.train, dataset.val, launch.models, candidates)
            )
        record.interrupt_trials()
        if not (leader := record.leader):
            raise all_failed(record.trials)
        if not is_crowned(record):
            crown(launch, leader, dataset.test)


def _label_words(launch: Launch, dataset: Dataset) -> dict[str, dict[Prompt, Candidates]]:
    study = launch.study
    train = EpisodeSampler(dataset.train, study.episode, "train", study.seed)
    val = EpisodeSampler(dataset.val, study.episode, "val")
    prompts: dict[str, set[Prompt]] = {}
    for mlm, voters in sorted(label_word_settings(study)):
        prompts.setdefault(mlm, set()).update(
            prompts_of(train, study.asha.max_episodes, voters),
            prompts_of(val, study.evaluation.val_episodes, voters),
        )
    return {mlm: candidates_for(launch, mlm, wanted) for mlm, wanted in prompts.items()}


@contextmanager
def _recording_the_end(record: Record, study: Study, holds_folder: Guard) -> Iterator[None]:
    def end(state: SearchState, error: str | None = None) -> None:
        holds_folder()
        record.end(state, error)

    record.update_search(
        state="running", ended=None, error=None, study=study.model_dump(), versions=versions()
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
