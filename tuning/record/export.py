"""A recorded trial's best checkpoint, and what a model folder says of it."""

from collections.abc import Mapping

from torch import Tensor

from tuning.record.entries import Search, Trial
from tuning.record.folder import Folder
from tuning.record.record import trial_folder
from tuning.record.weights import read_weights
from tuning.studies.study import Study
from vhaf.errors import InputError
from vhaf.model_folder import Provenance


def best_checkpoint(folder: Folder, trial: Trial) -> dict[str, Tensor]:
    if not (name := trial.best.checkpoint):
        raise InputError(f"the checkpoints of trial {trial.number} were deleted by `vhaf prune`")
    return read_weights(trial_folder(folder, trial.number), name)


def provenance_of(search: Search, trial: Trial, test: Mapping[str, float]) -> Provenance:
    return Provenance(
        episode=Study.parse(search.study).trained_shape,
        seed=trial.seed,
        episodes=trial.best.episodes,
        data_fingerprint=search.data_fingerprint,
        classes=search.classes,
        metrics={**trial.best.figures(), **test},
    )
