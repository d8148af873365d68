"""`vhaf report`."""

from tuning.commands.options import SearchFolder
from tuning.terminal import complain, say


def report(location: SearchFolder) -> None:
    """Write report.html for a search as it stands, running or not, and attach it to its MLflow run."""
    from tuning.record.folder import Folder
    from tuning.record.record import REPORT, Record
    from tuning.report.page import write_report
    from tuning.tracking.store import Store, explain

    record = Record.open(Folder.at(location))
    write_report(record)
    say(f"Report: {record.folder / REPORT}")
    store = Store.in_use(record.links.tracking_uri)
    if record.links.run_id and record.links.tracking_uri == str(store):
        try:
            store.check()
            with record.folder.fetched(REPORT) as path:
                store.client().log_artifact(record.links.run_id, str(path))
        except Exception as error:  # each kind of artifact store has exceptions of its own
            complain(f"warning: the report is not attached to its MLflow run: {explain(error)}")
