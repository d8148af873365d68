"""`vhaf doctor`."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from tuning.commands.options import (
    Assignments,
    Data,
    Json,
    StudyName,
    default_study,
    model_names,
    named_study,
    study_with_flags,
)
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import say
from vhaf.errors import VhafError


@with_read_flags
def doctor(
    study_name: StudyName = None,
    *,
    data: Data = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Try only these models.")] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The folder or bucket to try. Default: where searches go."),
    ] = None,
    assignments: Assignments = None,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Try a study's models, the storage and MLflow on this machine, or on the cluster when run as a job."""
    with (
        interruptible("Interrupted") as interruption,
        redirect_stdout(sys.stderr) if as_json else nullcontext(),
    ):
        from tuning.cluster.nodes import Cluster
        from tuning.driver.checkup import run_checks
        from tuning.record.folder import Folder, storage_root

        cluster = Cluster.find()
        interruption.listen()
        name, reason = named_study(study_name) or default_study(cluster.offers_gpus())
        study = study_with_flags(name, assignments, read, data=data, model=model_names(models))
        say(f"Study:     {name}{reason}")
        found = run_checks(name, study, cluster, Folder.at(out) if out else storage_root(), interruption)
    if as_json:
        print(json.dumps(found.as_json()))
    if found.problems:
        raise VhafError(f"a search would fail here: {found.problems[0]}")
    if not as_json:
        say("All is well")
