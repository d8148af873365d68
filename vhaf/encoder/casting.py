"""Many linear layers' float32 weights in the precision of the arithmetic, in a few calls."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def joined_weights(layers: Sequence[Sequence[nn.Linear]], dtype: torch.dtype) -> list[tuple[Tensor, Tensor]]:
    """For each list of layers, the weight and the bias that give their outputs side by side."""
    groups = [[getattr(each, name) for each in own] for own in layers for name in ("weight", "bias")]
    if dtype == torch.float32:
        joined = [torch.cat(group) if len(group) > 1 else group[0] for group in groups]
    else:
        shapes = [(sum(each.shape[0] for each in group), *group[0].shape[1:]) for group in groups]
        joined = _Cast.apply(shapes, dtype, *(each for group in groups for each in group))
    return list(zip(joined[::2], joined[1::2], strict=True))


class _Cast(torch.autograd.Function):
    """`to` and `cat` would launch a kernel for each weight, and another for its gradient."""

    @staticmethod
    def forward(ctx: Any, shapes: list[tuple[int, ...]], dtype: torch.dtype, *weights: Tensor) -> Any:
        ctx.shapes = [weight.shape for weight in weights]
        return _recut(weights, shapes, dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_recut(gradients, ctx.shapes, torch.float32)


def _recut(tensors: Sequence[Tensor], shapes: list[Any], dtype: torch.dtype) -> tuple[Tensor, ...]:
    """The same rows in the same order, in tensors of these `shapes`. Rows of one width share a buffer."""
    old, new = _heights([tensor.shape for tensor in tensors]), _heights(shapes)
    buffers = {width: tensors[0].new_empty((sum(old[width]), *width), dtype=dtype) for width in old}

    def views(heights: dict[Any, list[int]], shapes: list[Any]) -> tuple[Tensor, ...]:
        parts = {width: iter(buffer.split(heights[width])) for width, buffer in buffers.items()}
        return tuple(next(parts[shape[1:]]) for shape in shapes)

    torch._foreach_copy_(views(old, [tensor.shape for tensor in tensors]), tuple(tensors))
    return views(new, shapes)


def _heights(shapes: list[Any]) -> dict[Any, list[int]]:
    by_width = defaultdict(list)
    for shape in shapes:
        by_width[shape[1:]].append(shape[0])
    return by_width
