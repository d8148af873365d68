"""`vhaf prune`."""

from typing import Annotated

import typer

from tuning.commands.options import SearchFolder, Yes, confirm_deletion
from tuning.terminal import say


def prune(
    location: SearchFolder,
    keep: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of the best trials keep theirs.")
    ] = 3,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
) -> None:
    """Delete the checkpoints of trials outside the top few, here and in MLflow. Promoted ones stay."""
    from tuning.promotion.pruning import dispensable, free
    from tuning.record.folder import Folder
    from tuning.tracking.mirror import synchronised

    with synchronised(Folder.at(location)) as (record, store), store.connected() as client:
        if not (doomed := dispensable(record, client, keep)):
            say("Nothing to delete")
            return
        say(f"To delete, in {record.folder} and in MLflow at {store}:")
        for trial, size in doomed:
            count = len(trial.checkpoints)
            say(f"  trial {trial.number} ({trial.state}): {count} checkpoints, {size / 1e6:.1f} MB")
        if dry_run:
            return
        confirm_deletion("these checkpoints", yes)
        for trial, _ in doomed:
            free(record, trial, store, client)
        say(f"Freed {sum(size for _, size in doomed) / 1e6:.1f} MB in each")
