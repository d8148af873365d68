"""Checkpoints, left-out predictions and resume states in a search folder."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from tuning.record.entries import Trial, ranked
from tuning.record.folder import Folder
from tuning.record.record import Record, trial_folder
from tuning.selection import Candidate, EpisodePredictions, Predictions, predictions_from, select
from vhaf.errors import InputError
from vhaf.metrics.estimates import Evaluation
from vhaf.models import checkpoints


def write_weights(folder: Folder, name: str, tensors: Mapping[str, Tensor]) -> None:
    with folder.creating(name) as path:
        checkpoints.save(tensors, path)


def read_weights(folder: Folder, name: str) -> dict[str, Tensor]:
    with folder.fetched(name) as path, folder.explaining("read", name):
        return checkpoints.load(path, str(folder / name))


def best_checkpoint(folder: Folder, trial: Trial) -> dict[str, Tensor]:
    if not (name := trial.best.checkpoint):
        raise InputError(f"the checkpoints of trial {trial.number} were deleted by `vhaf prune`")
    return read_weights(trial_folder(folder, trial.number), name)


def read_predictions(folder: Folder, trial: Trial) -> Predictions:
    """A trial that has not stored them apart has them in its checkpoint or, on episodes, only their means."""
    if not (best := trial.best).predictions and best.val_ap is None:
        return EpisodePredictions(Evaluation(np.array([best.val_auc]), np.array([best.val_f1])))
    name = str(best.predictions or best.checkpoint)
    return predictions_from(read_weights(trial_folder(folder, trial.number), name))


def candidates(record: Record) -> list[Trial]:
    """All that could be shipped. The most trusted come first, and a trial that was cut short comes last."""
    study, trials = record.study, sorted(ranked(record.trials), key=lambda trial: trial.number)
    trained = [each for each in trials if each.best.checkpoint and each.role != "untrained"]
    untrained = ranked(record.search.frozen) if study.ships == "better" else []
    return sorted([*trained, *untrained], key=lambda trial: not trial.is_whole(study.asha.max_steps))


def selected(record: Record, prediction_cost: float | None = None) -> Trial:
    study, trials, costs = record.study, candidates(record), record.search.costs
    found = [
        Candidate(read_predictions(record.folder, each), costs.get(each.params["encoder"], 1))
        for each in trials
    ]
    return trials[select(found, study.objective, prediction_cost)]
