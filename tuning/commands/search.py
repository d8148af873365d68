"""`vhaf search`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuning.commands.options import (
    Added,
    Assignments,
    Data,
    DryRun,
    Json,
    StudyName,
    default_study,
    model_names,
    named_study,
    study_with_flags,
)
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.clock import Clock
from tuning.driver.signals import Interruption, interruptible
from tuning.terminal import complain, say
from vhaf.errors import InputError

if TYPE_CHECKING:
    from tuning.studies.study import Study


@with_read_flags
def search(
    study_name: StudyName = None,
    *,
    data: Data = None,
    added: Added = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Search only these models.")] = None,
    trials: Annotated[int | None, typer.Option(metavar="N", help="Trials in all, over all launches.")] = None,
    time: Annotated[
        str | None, typer.Option(metavar="2h", help="Time for the whole command, over all launches.")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The search folder or bucket. Default: under $VHAF_HOME."),
    ] = None,
    warm_start: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Keep that search's test rows, and try its best settings first."),
    ] = None,
    assignments: Assignments = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Search hyperparameters. The same command again resumes the search; a larger budget extends it."""
    flags: dict[str, Any] = {"data": data, "added": added or None, "model": model_names(models)}
    flags |= {"budget.trials": trials, "budget.time": time}

    def study_named(name: str) -> "Study":
        from tuning.record.lookup import begun_study

        return study_with_flags(name, assignments, read, begun_study(out, name), **flags)

    with (
        interruptible("Interrupted. The same command resumes the search") as interruption,
        redirect_stdout(sys.stderr if as_json else sys.stdout),
    ):
        summary = _search(study_name, study_named, out, warm_start, dry_run, interruption)
    if as_json:
        print(json.dumps(summary))


def _fetch_for_gpus(study: "Study") -> None:
    """A login node has no GPU, but its dry run is what fills the cache for compute nodes that are offline."""
    from vhaf.encoder.source import resolve

    for name in study.gpu_encoders:
        try:
            resolve(name)
            say(f"Fetched:   {name}, which a search on GPUs adds")
        except InputError as error:
            complain(f"warning: a search on GPUs also needs gpu_encoders, but {error}")


def _search(
    study_name: str | None,
    study_named: Callable[[str], "Study"],
    out: str | None,
    warm_start: str | None,
    dry_run: bool,
    interruption: Interruption,
) -> dict[str, Any]:
    clock = Clock()

    from tuning.cluster.nodes import Cluster

    # A named study is checked before any cluster is asked, so that a typing error shows at once.
    named = named_study(study_name)
    cluster = None if named else Cluster.find()
    name, reason = named or default_study(cluster is not None and cluster.offers_gpus())
    if named:
        study = study_named(name)
        say(f"Study:     {name}{reason}")

    from tuning.cluster.plan import Plan
    from tuning.driver.estimates import print_estimates
    from tuning.driver.launch import Launch, store_for_launch
    from tuning.driver.lifecycle import opened
    from tuning.driver.progress import print_outcome, print_plan, tally
    from tuning.driver.search import drive
    from tuning.record.lookup import check_same_search
    from tuning.record.pinned import Pinned
    from tuning.record.summary import summarise
    from tuning.record.warm_start import best_configurations, earlier_search, earlier_split
    from tuning.studies.files import to_yaml
    from tuning.tasks.settling import default_task, load_task, settle, vocabulary_warning

    before = earlier_search(warm_start) if warm_start else None
    tested = earlier_split(out, before)
    load = partial(load_task, split=tested, earlier=before)
    name, task = (name, load(study)) if named else default_task(name, reason, study_named, load)
    tried_first = best_configurations(before, task.study) if before else []
    cluster = cluster or Cluster.find()
    interruption.listen()
    has_gpus = Plan.make(task.study, cluster, 0).gpus > 0  # refuses before any download
    with clock.stopped():  # it may download an encoder, for its vocabulary
        task, found = settle(task, name, out, has_gpus=has_gpus)
    study, folder = task.study, found.folder
    earlier = check_same_search(folder, study, task.fingerprint(), found.moved)
    store = store_for_launch(folder)
    pinned = Pinned(folder, earlier.revisions if earlier else {}, found.moved)
    launch = Launch.prepare(task, folder, cluster, interruption, pinned, clock=clock)
    print_plan(launch, store)
    if warning := vocabulary_warning(task):
        complain(f"warning: {warning}")
    if tried_first:
        say(f"Starting with the best settings of {warm_start}")
    if warm_start and study.kind.knows_classes and not (tested or earlier):
        complain(f"note: {warm_start} has no record of its test rows, so these are drawn anew")
    if dry_run:
        print_estimates(launch)
        if study.resources.gpus_per_trial == 0:
            _fetch_for_gpus(study)
        say(f"\n{to_yaml(study)}")
        return {"folder": str(folder), "study": study.model_dump()}
    with opened(launch, name, str(before.folder) if before and tested else None) as record:
        if tried_first:
            record.update_search(warm_start=tried_first)
        if record.trials:
            say(f"So far:    {tally(record.trials)}")
        drive(launch, record, store)
    print_outcome(record, store)
    return summarise(record) | {"folder": str(folder)}
