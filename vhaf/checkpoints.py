"""Checkpoints and resume states as safetensors."""

from collections.abc import Mapping

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from vhaf.errors import InputError

FORMAT = 1


def to_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, metadata={"vhaf_format": str(FORMAT)})


def from_bytes(content: bytes, name: str) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(content)
    except SafetensorError as error:
        raise InputError(f"{name} is damaged: {error}") from None
