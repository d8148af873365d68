"""Self-attention on the CPU, where float32 matmuls beat the fused kernel, and calls and copies cost most."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vhaf.encoder.dropout import survivors

_BLOCK_TOKENS = 48  # a larger block wastes arithmetic, a smaller one calls

DistanceBias = Callable[[int], Tensor]  # length → [heads, length, length], by how far apart two tokens are


@dataclass(frozen=True)
class _Group:
    count: int
    length: int
    bias: Tensor | None = None  # of the scores; it also keeps several sentences in one block apart

    @classmethod
    def of(cls, lengths: list[int]) -> Self:
        if len(set(lengths)) == 1:
            return cls(len(lengths), lengths[0])
        sentence = np.arange(len(lengths)).repeat(lengths)
        apart = np.where(sentence[:, None] == sentence, np.float32(0), -np.inf)
        return cls(1, len(sentence), torch.from_numpy(apart))

    def with_bias(self, more: Tensor) -> Self:
        return replace(self, bias=more if self.bias is None else self.bias + more)


class GroupedLayout:
    """Neighbours of one length form a batch.

    Short runs are joined into block-diagonal groups, which saves calls, unless each sentence's rounding
    must be `independent` of its neighbours.
    """

    def __init__(
        self, lengths: list[int], heads: int, by_distance: DistanceBias | None = None, *, independent: bool
    ) -> None:
        blocks: list[list[int]] = []
        for _, same in groupby(lengths):
            run = list(same)
            if blocks and not independent and sum(blocks[-1]) + sum(run) <= _BLOCK_TOKENS:
                blocks[-1] += run
            else:
                blocks.append(run)
        self.heads, self.groups = heads, list(map(_Group.of, blocks))
        if by_distance:
            table = by_distance(max(group.length for group in self.groups))
            self.groups = [group.with_bias(table[:, : group.length, : group.length]) for group in self.groups]
        self._sizes = [group.count * group.length * heads for group in self.groups]
        self._orders = {parts: self._order(parts) for parts in (1, 3)}

    def attend(self, projections: Tensor, drop: float) -> Tensor:
        return _Attention.apply(projections, self, drop)

    def take(self, packed: Tensor, parts: int) -> Tensor:
        """[tokens, parts × D] → [parts, tokens × heads, d] in float32, in the order that `by_group` reads."""
        order, _ = self._orders[parts]
        return packed.view(len(order), -1).index_select(0, order).float().view(parts, len(order) // parts, -1)

    def put(self, taken: Tensor, dtype: torch.dtype) -> Tensor:
        """The inverse of `take`."""
        _, order = self._orders[len(taken)]
        packed = taken.view(len(order), -1).to(dtype).index_select(0, order)
        return packed.view(taken.shape[1] // self.heads, -1)

    def by_group(self, taken: Tensor) -> list[tuple[Tensor, ...]]:
        """For each group and part, a view as [count × heads, length, d]."""
        return [
            own.view(len(taken), group.count * self.heads, group.length, -1).unbind()
            for group, own in zip(self.groups, taken.split(self._sizes, 1), strict=True)
        ]

    def _order(self, parts: int) -> tuple[Tensor, Tensor]:
        """Of the heads' vectors: from token, part, head to part, sentence, head, token, and back."""
        ends = parts * np.cumsum(self._sizes)
        places = np.arange(ends[-1])
        by_group = [
            own.reshape(group.count, group.length, parts, -1).transpose(2, 0, 3, 1).reshape(parts, -1)
            for group, own in zip(self.groups, np.split(places, ends[:-1]), strict=True)
        ]
        there, back = np.concatenate(by_group, 1).ravel(), np.empty_like(places)
        back[there] = places
        return torch.from_numpy(there), torch.from_numpy(back)


class _Attention(torch.autograd.Function):
    """softmax(q kᵀ / √d) v. Autograd's own backward pass would copy every group several times more."""

    @staticmethod
    def forward(ctx: Any, projections: Tensor, layout: GroupedLayout, drop: float) -> Tensor:
        inputs, heads = layout.take(projections, 3), layout.heads
        inputs[0].mul_(inputs.shape[2] ** -0.5)
        context, saved = torch.empty_like(inputs[:1]), []
        sizes = [group.count * heads * group.length**2 for group in layout.groups]
        masks = iter(survivors(sum(sizes), drop, torch.float32).div_(1 - drop).split(sizes) if drop else ())
        for group, (q, k, v), (out,) in zip(
            layout.groups, layout.by_group(inputs), layout.by_group(context), strict=True
        ):
            scores = torch.bmm(q, k.mT)
            if group.bias is not None:
                scores.unflatten(0, (group.count, heads)).add_(group.bias)
            weights = scores.softmax(-1)
            kept = next(masks).view_as(weights).mul_(weights) if drop else weights
            torch.bmm(kept, v, out=out)
            if ctx.needs_input_grad[0]:
                saved += [weights, kept]
        ctx.save_for_backward(inputs, *saved)
        ctx.layout = layout
        return layout.put(context, projections.dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, *saved), layout = ctx.saved_tensors, ctx.layout
        for_context, for_inputs = layout.take(gradients[0].contiguous(), 1), torch.empty_like(inputs)
        for (q, k, v), (incoming,), (for_q, for_k, for_v), weights, kept in zip(
            *map(layout.by_group, (inputs, for_context, for_inputs)), saved[::2], saved[1::2], strict=True
        ):
            for_scores = torch.bmm(incoming, v.mT).mul_(kept)
            for_scores.addcmul_(weights, for_scores.sum(-1, keepdim=True), value=-1)
            torch.bmm(for_scores, k, out=for_q)
            torch.bmm(for_scores.mT, q, out=for_k)
            torch.bmm(kept.mT, incoming, out=for_v)
        for_inputs[0].mul_(inputs.shape[2] ** -0.5)
        return layout.put(for_inputs, gradients[0].dtype), None, None
