"""`vhaf sync`."""

from tuning.commands.options import SearchFolder
from tuning.terminal import say


def sync(location: SearchFolder) -> None:
    """Bring MLflow up to date with a search folder, after an outage or for another MLflow."""
    from tuning.record.folder import Folder
    from tuning.tracking.mirror import synchronised

    with synchronised(Folder.at(location), needs_files=True) as (record, store):
        say(f"MLflow at {store} has all {len(record.trials)} trials of {record.search.name}")
