"""`vhaf delete`."""

from tuning.commands.options import SearchFolder, Yes, confirm_deletion
from tuning.terminal import say


def delete(location: SearchFolder, yes: Yes = False) -> None:
    """Delete a search and its MLflow runs. Versions that were promoted from it stay, and keep working."""
    from tuning.record.contents import written_files
    from tuning.record.folder import Folder
    from tuning.record.lock import LOCK, exclusive
    from tuning.record.record import Record, check_is_search
    from tuning.tracking.searches import delete_runs, owner_for
    from tuning.tracking.store import Store

    check_is_search(folder := Folder.at(location))
    with exclusive(folder):
        record = Record.open(folder)
        store = Store.in_use(record.links.tracking_uri)
        what = f"{folder}, with its {len(record.trials)} trials and their runs in MLflow at {store}"
        confirm_deletion(what, yes)
        # MLflow first, and the search's own file last: until then, the same command finishes the job.
        with store.connected() as client:
            owner = owner_for(record, store, client)
            count = delete_runs(record, store, client, owner.search_id) if owner.folder == str(folder) else 0
        folder.delete_with_folders(written_files(record))
    folder.delete_with_folders([LOCK])
    others = folder.files()
    say(
        f"Deleted the search and {count} runs"
        + f"; the runs in MLflow belong to {owner.folder}, and stay" * (owner.folder != str(folder))
        + f"; {len(others)} other files stay in {folder}" * bool(others)
    )
