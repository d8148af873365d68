"""`vhaf delete`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from tuning.commands.options import SearchFolder
from tuning.terminal import say
from vhaf.errors import InputError

# Whatever else a user has put into the folder stays.
_FOLDERS = ("trials", "best", "label-words", "models", "promotions", "confirmation", "test")
_FILES = (
    "analysis.json",
    "report.html",
    "summary.json",
    "trials.parquet",
    "untrained.safetensors",
    "validation.parquet",
    "mlflow.json",
)


def delete(
    location: SearchFolder, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a search and its MLflow runs. Versions that were promoted from it stay, and keep working."""
    from tuning.record.folder import Folder
    from tuning.record.lock import LOCK, exclusive
    from tuning.record.record import SEARCH, Record, check_is_search
    from tuning.tracking.searches import delete_runs
    from tuning.tracking.store import Store

    check_is_search(folder := Folder.at(location))
    with exclusive(folder):
        record = Record.open(folder)
        store = Store.in_use(record.links.tracking_uri)
        what = f"{folder}, with its {len(record.trials)} trials and their runs in MLflow at {store}"
        if not (yes or sys.stdin.isatty()):
            raise InputError(f"pass --yes to delete {what}")
        if not yes:
            typer.confirm(f"Delete {what}?", abort=True)
        # MLflow first, and the search's own file last: until then, the same command finishes the job.
        count = delete_runs(store, record.search.id)
        for each in (each for each in folder.folders() if each.name in _FOLDERS):
            folder.filesystem.delete_dir(each.path)
        for name in (*_FILES, SEARCH):
            folder.delete(name)
    folder.delete(LOCK)
    if not (others := folder.files()):
        with suppress(OSError):
            folder.filesystem.delete_dir(folder.path)
    say(
        f"Deleted the search and {count} runs"
        + f"; {len(others)} other files stay in {folder}" * bool(others)
    )
