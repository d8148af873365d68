"""Any encoder, through its own forward pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vhaf.compute.hardware import Hardware


def run_padded(network: Any, sentences: Sequence[np.ndarray], hardware: Hardware) -> Tensor:
    """[tokens, …]: the network's first output at the real tokens, one sentence after another."""
    lengths = np.array([len(ids) for ids in sentences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.full(mask.shape, getattr(network.config, "pad_token_id", None) or 0)
    padded[mask] = np.concatenate(sentences)
    device, dtype = hardware.device, hardware.dtype
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        output = network(
            input_ids=torch.from_numpy(padded).to(device, non_blocking=True),
            attention_mask=torch.from_numpy(mask).long().to(device, non_blocking=True),
        )[0]
    return output.flatten(0, 1).index_select(
        0, torch.from_numpy(np.flatnonzero(mask)).to(device, non_blocking=True)
    )
