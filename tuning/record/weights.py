"""Checkpoints and resume states in a search folder."""

from collections.abc import Mapping

from torch import Tensor

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.record import trial_folder
from vhaf.errors import InputError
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
    return read_weights(folder if trial.number < 0 else trial_folder(folder, trial.number), name)
