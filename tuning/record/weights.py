"""Checkpoints and resume states in a search folder."""

from collections.abc import Mapping

from torch import Tensor

from tuning.record.folder import Folder
from vhaf import checkpoints


def write_weights(folder: Folder, name: str, tensors: Mapping[str, Tensor]) -> None:
    with folder.creating(name) as path:
        checkpoints.save(tensors, path)


def read_weights(folder: Folder, name: str) -> dict[str, Tensor]:
    with folder.fetched(name) as path, folder.explaining("read", name):
        return checkpoints.load(path, str(folder / name))
