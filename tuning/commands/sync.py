"""`vhaf sync`."""

from tuning.commands.options import SearchFolder
from tuning.terminal import say


def sync(location: SearchFolder) -> None:
    """Bring MLflow up to date with a search folder, after an outage or for another MLflow."""
    from tuning.record.folder import Folder
    from tuning.record.lock import exclusive
    from tuning.record.record import Record
    from tuning.tracking.mirror import synchronise
    from tuning.tracking.store import Store

    folder = Folder.at(location)
    store = Store.in_use(Record.open(folder).links.tracking_uri)
    with exclusive(folder):
        record = Record.open(folder)
        if record.search.state == "running":  # nobody holds the folder, so its driver has died
            record.end("interrupted")
        synchronise(record, store)
    say(f"MLflow at {store} has all {len(record.trials)} trials of {record.search.name}")
