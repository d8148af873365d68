"""Dropout that is cheap on the CPU."""

import torch
from torch import Tensor

_LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """PyTorch's CPU dropout draws one number per element; one 64-bit draw here serves four."""
    if rate == 0:
        return values
    if values.device.type != "cpu":
        return torch.nn.functional.dropout(values, rate)
    count = values.numel()
    bits = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    keep = bits[:count].view(values.shape) >= round(rate * _LEVELS) - _LEVELS // 2
    return values * keep.view(torch.uint8).to(values.dtype) * (1 / (1 - rate))
