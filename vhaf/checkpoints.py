"""Checkpoints and resume states as safetensors."""

import json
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
        tensors = safetensors.torch.load(content)
    except SafetensorError as error:
        raise InputError(f"{name} is damaged: {error}") from None
    # safetensors gives the metadata of files only, so read it from the length-prefixed header.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if (found := (header.get("__metadata__") or {}).get("vhaf_format", "unknown")) != str(FORMAT):
        raise InputError(f"{name} has format {found}, and this vhaf reads {FORMAT}")
    return tensors
