"""An earlier search's best configurations, to be tried first."""

from typing import Any

from tuning.record.entries import ranked
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.studies.study import Study
from vhaf.errors import InputError

CONFIGURATIONS = 3


def best_configurations(location: str, study: Study) -> list[dict[str, Any]]:
    """As they were there, with the thresholds that they kept. A confirmed winner comes first."""
    try:
        record = Record.open(Folder.at(location))
    except InputError as error:
        raise InputError(f"--warm-start: {error}") from None
    order, models = ranked(record.searched), study.search_space.models
    if leader := record.best_trained:
        order = [leader, *(trial for trial in order if trial.number not in (leader.number, leader.origin))]
    if not (usable := [trial.kept_params for trial in order if trial.model in models]):
        raise InputError(f"--warm-start: {record.folder} has no scored trial of {' or '.join(models)}")
    return usable[:CONFIGURATIONS]
