"""`vhaf search`."""

import json
import sys
from contextlib import redirect_stdout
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
    flags: dict[str, Any] = {
        "data": data,
        "model": model_names(models),
        "budget.trials": trials,
        "budget.time": time,
    }
    flags["added"] = added or None
    with (
        interruptible("Interrupted. The same command resumes the search") as interruption,
        redirect_stdout(sys.stderr if as_json else sys.stdout),
    ):
        summary = _search(study_name, assignments, read, flags, out, warm_start, dry_run, interruption)
    if as_json:
        print(json.dumps(summary))


def _search(
    study_name: str | None,
    assignments: list[str] | None,
    read: ReadFlags,
    flags: dict[str, Any],
    out: str | None,
    warm_start: str | None,
    dry_run: bool,
    interruption: Interruption,
) -> dict[str, Any]:
    clock = Clock()

    from tuning.cluster.nodes import Cluster
    from tuning.record.lookup import begun_study

    # A named study is checked before any cluster is asked, so that a typing error shows at once.
    named = named_study(study_name)
    cluster = None if named else Cluster.find()
    name, reason = named or default_study(cluster is not None and cluster.offers_gpus())

    def study_named(name: str) -> "Study":
        return study_with_flags(name, assignments, read, begun_study(out, name), **flags)

    if named:
        study = study_named(name)
        say(f"Study:     {name}{reason}")

    from tuning.cluster.plan import Plan
    from tuning.driver import outline
    from tuning.driver.estimates import print_estimates
    from tuning.driver.launch import Launch, store_for_launch
    from tuning.driver.progress import tally
    from tuning.driver.search import drive
    from tuning.record.folder import Folder
    from tuning.record.lock import exclusive
    from tuning.record.opening import check_same_search, open_or_create
    from tuning.record.pinned import Pinned
    from tuning.record.summary import summarise
    from tuning.record.warm_start import best_configurations, earlier_split
    from tuning.studies.files import to_yaml
    from tuning.tasks import task_type
    from tuning.tasks.choosing import default_task, settled, vocabulary_warning

    tested = earlier_split(out, warm_start)
    name, task = (
        (name, task_type(study).load(study, tested))
        if named
        else default_task(name, reason, study_named, tested)
    )
    tried_first = best_configurations(warm_start, task.study) if warm_start else []
    cluster = cluster or Cluster.find()
    interruption.listen()
    has_gpus = Plan.make(task.study, cluster, 0).gpus > 0  # refuses before any download
    with clock.stopped():  # it may download an encoder, for its vocabulary
        task, found = settled(task, name, out, has_gpus=has_gpus)
    study, folder, fingerprint = task.study, found.folder, task.fingerprint()
    earlier = check_same_search(folder, study, fingerprint, found.moved)
    store = store_for_launch(folder)
    pinned = Pinned(folder, earlier.revisions if earlier else {}, found.moved)
    launch = Launch.prepare(task, folder, cluster, interruption, pinned, clock=clock)
    outline.print_plan(launch, store)
    if warning := vocabulary_warning(task):
        complain(f"warning: {warning}")
    if tried_first:
        say(f"First:     the best {len(tried_first)} of {warm_start}, as nearly as this space allows")
    if warm_start and study.kind.knows_classes and not (tested or earlier):
        complain(f"note: {warm_start} has no record of its test rows, so these are drawn anew")
    if dry_run:
        print_estimates(launch)
        say(f"\n{to_yaml(study)}")
        return {"folder": str(folder), "study": study.model_dump()}
    with exclusive(folder, interruption.request) as guard:
        start = str(Folder.at(warm_start)) if warm_start and tested else None
        record = open_or_create(folder, name, task, fingerprint, launch.pretrained, guard, start)
        if tried_first:
            record.update_search(warm_start=tried_first)
        if record.trials:
            say(f"So far:    {tally(record.trials)}")
        drive(launch, record, store)
    outline.print_outcome(record, study, store)
    return summarise(record) | {"folder": str(folder)}
