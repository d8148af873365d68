"""`vhaf compare`."""

import re
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any, Literal

import typer

from tuning.commands.options import Assignments, Data, DryRun, model_names, study_with_flags
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import complain, say
from vhaf.errors import VhafError


@with_read_flags
def compare(
    study_name: Annotated[
        str, typer.Argument(metavar="[STUDY]", help="A YAML file, or a shipped study such as vhaf-table-1.")
    ] = "baselines",
    *,
    data: Data = None,
    models: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these models, with their variants.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Runs of each method.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Test the others against this one.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A folder or bucket. Default: under $VHAF_HOME.")
    ] = None,
    shown: Annotated[
        Literal["markdown", "csv", "latex"],
        typer.Option("--format", help="What to print. The folder gets all three."),
    ] = "markdown",
    assignments: Assignments = None,
    dry_run: DryRun = False,
    read: ReadFlags,
) -> None:
    """Train and test methods on a fixed grid, and print their table. The same command again resumes it."""
    flags: dict[str, Any] = {"data": data, "compare.models": model_names(models)}
    flags |= {"compare.seeds": seeds, "compare.against": against}
    own = [re.sub(r"^\s*seeds\s*=", "compare.seeds=", each) for each in assignments or ()]
    if data or any(re.match(r"\s*data\s*=", each) for each in own):
        own.append("compare.datasets=[]")
    # Standard output holds the table alone.
    with (
        interruptible("Interrupted. The same command resumes the comparison") as interruption,
        redirect_stdout(sys.stderr),
    ):
        study = study_with_flags(study_name, own, read, **flags)
        if others := [name for name in study.compare.models if name not in study.search_space.models]:
            own += [f"space.model.{name}={{}}" for name in others]
            study = study_with_flags(study_name, own, read, **flags)
        say(f"Study:     {study_name}")

        from tuning.comparison import driver

        outcome = driver.compare(study_name, study, out, interruption, dry_run=dry_run)
    if outcome:
        say(getattr(outcome.table, shown)().rstrip())
        for trial in outcome.failed:
            complain(f"{trial.purpose} {trial.state}: {trial.error}")
        if outcome.failed:
            raise VhafError("the table lacks these runs")
