"""What a search takes over from an earlier one: its best configurations, and its test rows."""

from typing import Any

from tuning.record.entries import Search, ranked
from tuning.record.folder import Folder
from tuning.record.record import SEARCH, Record
from tuning.record.split import read_split
from tuning.studies.study import Study
from vhaf.data.row_split import EarlierSplit
from vhaf.errors import InputError

CONFIGURATIONS = 3


def earlier_search(location: str) -> Record:
    try:
        return Record.open(Folder.at(location))
    except InputError as error:
        raise InputError(f"--warm-start: {error}") from None


def best_configurations(record: Record, study: Study) -> list[dict[str, Any]]:
    """As they were there, with the thresholds that they kept. The winner comes first."""
    order, models = ranked(record.searched), study.search_space.models
    if (leader := record.leader) and leader.role != "untrained":
        order = [leader, *(trial for trial in order if trial.number not in (leader.number, leader.origin))]
    if not (usable := [trial.kept_params for trial in order if trial.model in models]):
        raise InputError(f"--warm-start: {record.folder} has no scored trial of {' or '.join(models)}")
    return usable[:CONFIGURATIONS]


def earlier_split(out: str | None, earlier: Record | None) -> EarlierSplit | None:
    """A search that began from another keeps its split, with or without that one."""
    if out and (folder := Folder.at(out)).exists(SEARCH):
        return read_split(folder) if Search.read(folder, SEARCH).earlier else None
    return read_split(earlier.folder) if earlier else None
