"""Arguments and flags that several commands share."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuning.commands.reading import ReadFlags
from vhaf.errors import InputError

if TYPE_CHECKING:
    from tuning.studies.study import Study

StudyName = Annotated[
    str | None,
    typer.Argument(
        metavar="[STUDY]",
        help="A YAML file or a shipped study, such as own for a classifier of your own classes. "
        "Default: $VHAF_STUDY, else fewasp with a GPU, else quick.",
        show_default=False,
    ),
]
DATA_HELP = "sample, fewasp, fewasp-single, fewasp-multi, a file or a folder."
Data = Annotated[str | None, typer.Option("--data", metavar="DATA", help=DATA_HELP)]
Added = Annotated[
    list[str] | None,
    typer.Option(
        "--add",
        metavar="FILE",
        help="Rows of further classes, for which the data was not labelled. Repeatable.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting of the study, as in lr=5e-5. Repeatable."
    ),
]
Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model folder, or a URI such as models:/vhaf@champion.")
]
SearchFolder = Annotated[str, typer.Argument(metavar="DIR", help="A search folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, with its time and disk, and stop.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists already.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask. Without a terminal, it is needed.")]


def confirm_deletion(what: str, yes: bool) -> None:
    if not (yes or sys.stdin.isatty()):
        raise InputError(f"pass --yes to delete {what}")
    if not yes:
        typer.confirm(f"Delete {what}?", abort=True)


def model_names(listed: str | None) -> list[str] | None:
    return None if listed is None else listed.replace(",", " ").split()


def named_study(given: str | None) -> tuple[str, str] | None:
    """The study's name and where it came from, if the user chose one."""
    if given:
        return given, ""
    if from_environment := os.environ.get("VHAF_STUDY"):
        return from_environment, " (from VHAF_STUDY)"
    return None


def default_study(has_gpus: bool) -> tuple[str, str]:
    return ("fewasp", " (the default with GPUs)") if has_gpus else ("quick", " (the default without a GPU)")


def study_with_flags(
    name: str, assignments: Sequence[str] | None, read: ReadFlags, begun: "Study | None" = None, **flags: Any
) -> "Study":
    from tuning.studies.files import load_study

    flags |= {f"read.{key}": value for key, value in read.items()}
    return load_study(name, assignments or (), flags, begun)
