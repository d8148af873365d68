"""Checkpoints and resume states as safetensors files. As bytes they would take thrice the memory."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from vhaf.errors import InputError

FORMAT = 1


def save(tensors: Mapping[str, Tensor], path: Path) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    path.touch()
    usual_mode = path.stat().st_mode  # safetensors writes for the owner alone
    try:
        save_file(plain, path, metadata={"vhaf_format": str(FORMAT)})
    except SafetensorError as error:
        raise OSError(str(error).rpartition("I/O error: ")[2]) from None
    path.chmod(usual_mode)


def load(path: Path, name: str) -> dict[str, Tensor]:
    """`name` is how the user knows the file."""
    try:
        with safe_open(path, "pt", backend="pread") as file:
            if (found := (file.metadata() or {}).get("vhaf_format", "unknown")) != str(FORMAT):
                raise InputError(f"{name} has format {found}, and this vhaf reads {FORMAT}")
            return file.get_tensors()
    except SafetensorError as error:
        raise InputError(f"{name} is damaged: {error}") from None


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def within(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `under`."""
    return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}
