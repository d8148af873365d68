"""Self-attention on the CPU, where float32 matmuls beat the fused kernel and copies cost the most."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

import torch
from torch import Tensor

from vhaf.encoder.dropout import survivors

_BLOCK_TOKENS = 48  # a larger block wastes arithmetic, a smaller one calls

DistanceBias = Callable[[int], Tensor]  # length → [heads, length, length], by how far apart two tokens are


@dataclass(frozen=True)
class _Group:
    rows: slice
    count: int
    length: int
    bias: Tensor | None = None  # of the scores; it also keeps several sentences in one block apart

    def with_bias(self, more: Tensor) -> Self:
        return replace(self, bias=more if self.bias is None else self.bias + more)

    def by_head(self, packed: Tensor, parts: int, heads: int) -> Tensor:
        """A view of this group's rows as [parts, count, heads, length, d]."""
        return packed[self.rows].view(self.count, self.length, parts, heads, -1).permute(2, 0, 3, 1, 4)

    def take(self, packed: Tensor, parts: int, heads: int) -> Tensor:
        """[parts, count × heads, length, d] in float32. Always a copy: strides would change the rounding."""
        view = self.by_head(packed, parts, heads)
        return torch.empty(view.shape).copy_(view).flatten(1, 2)

    def put(self, packed: Tensor, values: Tensor, heads: int) -> None:
        self.by_head(packed, len(values), heads).copy_(values.unflatten(1, (self.count, heads)))


class GroupedLayout:
    """Neighbours of one length form a batch.

    Short runs are joined into block-diagonal groups, which saves calls, unless each sentence's rounding
    must be `independent` of its neighbours.
    """

    def __init__(
        self, lengths: list[int], by_distance: DistanceBias | None = None, *, independent: bool
    ) -> None:
        blocks: list[list[int]] = []
        for _, same in groupby(lengths):
            run = list(same)
            if blocks and not independent and sum(blocks[-1]) + sum(run) <= _BLOCK_TOKENS:
                blocks[-1] += run
            else:
                blocks.append(run)
        self._groups: list[_Group] = []
        for block in blocks:
            start = self._groups[-1].rows.stop if self._groups else 0
            self._groups.append(self._group(slice(start, start + sum(block)), block))
        if by_distance:
            table = by_distance(max(group.length for group in self._groups))
            self._groups = [
                group.with_bias(table[:, : group.length, : group.length]) for group in self._groups
            ]

    @staticmethod
    def _group(rows: slice, lengths: list[int]) -> _Group:
        if len(set(lengths)) == 1:
            return _Group(rows, len(lengths), lengths[0])
        sentence = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
        return _Group(rows, 1, len(sentence), torch.where(sentence[:, None] == sentence, 0.0, -torch.inf))

    def attend(self, projections: Tensor, heads: int, drop: float) -> Tensor:
        return _Attention.apply(projections, self._groups, heads, drop)


class _Attention(torch.autograd.Function):
    """softmax(q kᵀ / √d) v. Autograd's own backward pass would copy every group several times more."""

    @staticmethod
    def forward(ctx: Any, projections: Tensor, groups: list[_Group], heads: int, drop: float) -> Tensor:
        context = projections.new_empty(len(projections), projections.shape[1] // 3)
        scale = (context.shape[1] // heads) ** -0.5
        saved = []
        for group in groups:
            q, k, v = group.take(projections, 3, heads)
            scores = torch.bmm(q, k.mT).mul_(scale)
            if group.bias is not None:
                scores.unflatten(0, (group.count, heads)).add_(group.bias)
            weights = scores.softmax(-1)
            kept = survivors(weights, drop).mul_(weights).div_(1 - drop) if drop else weights
            group.put(context, torch.bmm(kept, v)[None], heads)
            if ctx.needs_input_grad[0]:
                saved += [weights, kept]
        ctx.save_for_backward(projections, *saved)
        ctx.settings = groups, heads, scale
        return context

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (projections, *saved), (groups, heads, scale) = ctx.saved_tensors, ctx.settings
        for_context, for_projections = gradients[0].contiguous(), torch.empty_like(projections)
        for group, weights, kept in zip(groups, saved[::2], saved[1::2], strict=True):
            q, k, v = inputs = group.take(projections, 3, heads)
            (incoming,) = group.take(for_context, 1, heads)
            for_scores = torch.bmm(incoming, v.mT).mul_(kept)
            for_scores.addcmul_(weights, for_scores.sum(-1, keepdim=True), value=-1).mul_(scale)
            for_inputs = torch.empty_like(inputs)
            torch.bmm(for_scores, k, out=for_inputs[0])
            torch.bmm(for_scores.mT, q, out=for_inputs[1])
            torch.bmm(kept.mT, incoming, out=for_inputs[2])
            group.put(for_projections, for_inputs, heads)
        return for_projections, None, None, None
