"""`vhaf promote` and `vhaf rollback`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning.commands.options import SearchFolder
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import say
from vhaf.errors import InputError

Name = Annotated[str, typer.Option("--name", metavar="NAME", help="The registered model.")]
Alias = Annotated[str, typer.Option("--alias", metavar="ALIAS", help="The alias to move.")]


@with_read_flags
def promote(
    location: SearchFolder,
    *,
    trial: Annotated[int | None, typer.Option(metavar="N", help="This trial, not the winner.")] = None,
    name: Name = "vhaf",
    alias: Alias = "champion",
    force: Annotated[bool, typer.Option("--force", help="Move the alias even if the gate refuses.")] = False,
    support: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A support set for requests that bring none.")
    ] = None,
    read: ReadFlags,
) -> None:
    """Register a search's winner in MLflow, and give it the alias if it beats the holder."""
    from tuning.promotion import aliases
    from tuning.promotion.registry import check_names
    from tuning.record.folder import Folder

    check_names(name, alias)
    if read and not support:
        raise InputError(
            f"--{next(iter(read)).replace('_', '-')} is for reading --support, which is not given"
        )
    fixed = _read_support(support.expanduser(), read) if support else None
    aliases.promote(Folder.at(location), trial, name, alias, fixed, force=force)
    say(f"Next: vhaf predict {shlex.quote(f'models:/{name}@{alias}')} --support EXAMPLES.csv SENTENCES.txt")


def _read_support(path: Path, read: ReadFlags) -> dict[str, Any]:
    from vhaf.data.options import ReadOptions
    from vhaf.prediction.files import read_support

    examples, descriptions = read_support(path, ReadOptions.parse(read, "read"))
    return {"examples": examples, "descriptions": descriptions}


def rollback(name: Name = "vhaf", alias: Alias = "champion") -> None:
    """Give the alias back to its previous holder."""
    from tuning.promotion.aliases import roll_back
    from tuning.promotion.registry import check_names
    from tuning.tracking.store import Store

    check_names(name, alias)
    roll_back(Store.in_use(), name, alias)
