"""`vhaf list`, `vhaf status` and `vhaf stop`."""

import json
import os
import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from tuning.commands.options import Json, SearchFolder
from tuning.terminal import complain, one_line, say
from vhaf.errors import VhafError

_PAUSE_SECONDS, _STOP_SECONDS = 1, 120


def list_searches(as_json: Json = False) -> None:
    """Show the searches in $VHAF_STORAGE or $VHAF_HOME, and all others that the MLflow in use knows."""
    found = sorted(_searches(), key=lambda each: each["started"] or "", reverse=True)
    if as_json:
        print(json.dumps(found))
        return
    rows = [("started", "state", "trials", "best on validation", "folder")]
    for each in found:
        started = (each["started"] or "")[:16].replace("T", " ")
        rows.append(
            (
                started,
                each["state"],
                str(sum(each["trials"].values())),
                _scores(each["best"] or {}),
                each["folder"],
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (one_line("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)
    say("\n".join(lines) if found else "There is no search yet; `vhaf search` starts one")


def _searches() -> Iterator[dict[str, Any]]:
    from tuning.record.folder import Folder, storage_root
    from tuning.record.record import SEARCH
    from tuning.record.status import status_of
    from vhaf.storage import vhaf_home

    # A comparison keeps a search for each column.
    children = (
        each
        for child in storage_root().folders()
        for each in ([child] if child.exists(SEARCH) else child.folders())
    )
    places = [(str(folder), "") for folder in children if folder.exists(SEARCH)]
    if os.environ.get("MLFLOW_TRACKING_URI") or (vhaf_home() / "mlflow").exists():
        from tuning.tracking.searches import known_searches
        from tuning.tracking.store import Store

        try:
            places += [(each.folder, each.search_id) for each in known_searches(Store.in_use())]
        except VhafError as error:
            complain(f"warning: searches in other folders are not shown: {error}")
    seen = set[str]()
    for place, known_id in places:
        if place in seen or known_id in seen:
            continue
        try:
            found = status_of(Folder.at(place))
        except VhafError as error:
            found = {"folder": place, "id": known_id, "state": "unreadable", "error": str(error)}
            found |= {"started": None, "trials": {}, "best": None}
        seen |= {place, known_id or found["id"]} - {""}
        yield found


def status(
    location: SearchFolder,
    watch: Annotated[bool, typer.Option("--watch", help="Show each change, until the search ends.")] = False,
    as_json: Json = False,
) -> None:
    """Show how a search stands, whether it runs here or as a job."""
    from tuning.record.folder import Folder
    from tuning.record.status import status_of

    folder, shown = Folder.at(location), None
    while True:
        found = status_of(folder)
        if (news := found | {"seconds": 0}) != shown:
            _show(found, as_json, is_first=shown is None)
            shown = news
        if not (watch and found["driver"]):
            return
        time.sleep(_PAUSE_SECONDS)


def stop(location: SearchFolder, as_json: Json = False) -> None:
    """Interrupt a search, here or as a job, and wait for it. Its own command resumes it."""
    from tuning.record.folder import Folder
    from tuning.record.lock import ask_to_stop, living_holder
    from tuning.record.status import status_of

    folder, deadline = Folder.at(location), time.monotonic() + _STOP_SECONDS
    if holder := living_holder(folder):
        ask_to_stop(folder, holder)
    while holder and (current := living_holder(folder)) and current.token == holder.token:
        if time.monotonic() > deadline:
            raise VhafError(f"{holder} has not stopped in {_STOP_SECONDS} s; end that process or its job")
        time.sleep(_PAUSE_SECONDS / 4)
    found = status_of(folder)
    if not (holder or as_json):
        say("It was not running")
    _show(found, as_json, is_first=True)


def _scores(trial: dict[str, Any], part: str = "val") -> str:
    names = (name for name in ("auc", "ap", "f1") if f"{part}_{name}" in trial)
    return ", ".join(f"{name.upper()} {trial[f'{part}_{name}']:.2%}" for name in names)


def _show(found: dict[str, Any], as_json: bool, *, is_first: bool) -> None:
    from tuning.studies.duration import format_duration

    if as_json:
        print(json.dumps(found), flush=True)
        return
    driver, budget, best = found["driver"], found["budget"], found["best"]
    where = f", as process {driver['pid']} on {driver['host']}" if driver else ""
    counts = ", ".join(f"{count} {state}" for state, count in found["trials"].items())
    limit = f" of {budget['time']}" if budget.get("time") else ""
    lines = [
        f"Search:  {found['folder']}" if is_first else "",
        f"State:   {found['state']}{where}" + (f" ({found['error']})" if found["error"] else ""),
        f"Trials:  {sum(found['trials'].values())} of {budget['trials']}" + f": {counts}" * bool(counts),
        f"Time:    {format_duration(round(found['seconds']))}{limit}",
        *(
            "Running: trial {number}, {model}, at {episodes} batches  ".format(**each) + _scores(each)
            for each in found["running"]
        ),
    ]
    if best:
        tested = f"; test {_scores(best, 'test')}" if "test_f1" in best else ""
        lines.append(f"Best:    trial {best['number']}, {best['model']}: validation {_scores(best)}{tested}")
    say("\n".join(one_line(line.rstrip()) for line in lines))
