"""`vhaf promote` and `vhaf rollback`."""

import shlex
from functools import partial
from typing import Annotated

import typer

from tuning.commands.classifying import Files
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
        list[str] | None,
        typer.Option(metavar="FILE", help="A support set for requests that bring none. Repeatable."),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Fresh labelled rows on which to compare with the holder."),
    ] = None,
    read: ReadFlags,
) -> None:
    """Register a search's winner in MLflow, and give it the alias if it beats the holder."""
    from tuning.promotion import aliases
    from tuning.promotion.candidate import known_classes
    from tuning.promotion.gate import GateRows
    from tuning.promotion.registry import check_names
    from tuning.record.folder import Folder
    from tuning.record.record import Record
    from vhaf.data.readers import read_rows

    check_names(name, alias)
    if read and not (support or data or "descriptions" in read):
        flag = next(iter(read)).replace("_", "-")
        raise InputError(f"--{flag} is for reading --support or --data, and neither is given")
    record = Record.open(Folder.at(location))
    known = known_classes(record)
    if data and not (known or support):
        raise InputError(
            "--data: this search's models know no classes; give examples of yours with --support"
        )
    files = Files.read(read, support, partial(read_rows, data) if data else None)
    fixed, rows = files.support(known), GateRows(files.main, data) if data else None
    aliases.promote(record, trial, name, alias, fixed, rows, force=force)
    examples_flag = "" if known or fixed else " --support EXAMPLES.csv"
    say(f"Next: vhaf predict {shlex.quote(f'models:/{name}@{alias}')}{examples_flag} SENTENCES.txt")


def rollback(name: Name = "vhaf", alias: Alias = "champion") -> None:
    """Give the alias back to its previous holder."""
    from tuning.promotion.aliases import roll_back
    from tuning.promotion.registry import check_names
    from tuning.tracking.store import Store

    check_names(name, alias)
    roll_back(Store.in_use(), name, alias)
