"""How a search stands, for someone who is not its driver."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.lock import living_holder
from tuning.record.record import Record, check_is_search


def status_of(folder: Folder) -> dict[str, Any]:
    check_is_search(folder)
    holder = living_holder(folder)  # first, since a driver records its end before it lets go
    record = Record.open(folder)
    search, leader = record.search, record.leader
    has_died = search.state == "running" and not holder
    states = ["interrupted" if has_died and not trial.has_ended else trial.state for trial in record.searched]
    return {
        "folder": str(folder),
        "id": search.id,
        "name": search.name,
        "data": search.study.get("data"),
        "state": "interrupted" if has_died else search.state,
        "error": "its driver died" if has_died else search.error,
        "driver": holder and {"host": holder.host, "pid": holder.pid},
        "started": datetime.fromtimestamp(search.started / 1000, UTC).isoformat(timespec="seconds"),
        "seconds": search.seconds,
        "budget": search.study.get("budget"),
        "trials": dict(Counter(states)),
        "running": [_brief(trial) for trial in record.trials if trial.state == "running" and not has_died],
        "best": leader and _brief(leader) | (record.winner.test if record.winner else {}),
    }


def _brief(trial: Trial) -> dict[str, Any]:
    scores = trial.best.metrics if trial.steps else {}
    return {"number": trial.number, "model": trial.model, "episodes": trial.episodes, **scores}
