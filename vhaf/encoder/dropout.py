"""Dropout that is cheap on the CPU."""

import torch
from torch import Tensor

_LEVELS = 2**16


def survivors(count: int, rate: float, dtype: torch.dtype) -> Tensor:
    """Ones and zeros. PyTorch's CPU dropout draws a number per element; a 64-bit draw here serves four."""
    bits = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    # Clamping is a comparison that stays in 16-bit lanes, which is several times as fast as `>=`.
    highest_dropped = max(round(rate * _LEVELS), 1) - _LEVELS // 2 - 1
    keep = bits[:count].clamp_(highest_dropped, highest_dropped + 1).sub_(highest_dropped)
    return keep.to(dtype)


def add_with_dropout(residual: Tensor, values: Tensor, rate: float) -> Tensor:
    """residual + dropout(values)."""
    if rate == 0:
        return residual + values
    if not values.is_cpu:
        return residual + torch.nn.functional.dropout(values, rate)
    kept = survivors(values.numel(), rate, values.dtype).view_as(values)
    return torch.addcmul(residual, values, kept, value=1 / (1 - rate))
