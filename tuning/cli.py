"""The `vhaf` command: its subcommands, and how a failure reaches the user."""

import io
import os
import sys
from typing import Annotated

import typer

from tuning.commands import data
from tuning.commands.audit import audit
from tuning.commands.compare import compare
from tuning.commands.delete import delete
from tuning.commands.doctor import doctor
from tuning.commands.evaluate import evaluate
from tuning.commands.export import export
from tuning.commands.predict import predict
from tuning.commands.promote import promote, rollback
from tuning.commands.prune import prune
from tuning.commands.report import report
from tuning.commands.score import score
from tuning.commands.search import search
from tuning.commands.serve import serve
from tuning.commands.status import list_searches, status, stop
from tuning.commands.suggest import suggest
from tuning.commands.summary import summary
from tuning.commands.sync import sync
from tuning.commands.train import train
from tuning.commands.ui import ui
from tuning.terminal import complain
from vhaf import __version__
from vhaf.errors import InputError, VhafError

# Libraries read these when they are imported, here and in every process started from here.
_QUIET_AND_PRIVATE = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "TOKENIZERS_PARALLELISM": "false",
}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(data.app, name="data")
for command in (
    search,
    status,
    stop,
    doctor,
    compare,
    train,
    evaluate,
    ui,
    report,
    promote,
    rollback,
    predict,
    score,
    audit,
    suggest,
    summary,
    export,
    serve,
    sync,
    prune,
    delete,
):
    app.command()(command)
app.command("list")(list_searches)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vhaf {__version__}")
        raise typer.Exit


@app.callback()
def _vhaf(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Hyperparameter search for multi-label few-shot aspect detection."""


def main(arguments: list[str] | None = None) -> None:
    for name, value in _QUIET_AND_PRIVATE.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale lacks ± and users' letters
    try:
        app(arguments, prog_name="vhaf")
    except (VhafError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
