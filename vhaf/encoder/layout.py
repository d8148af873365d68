"""Self-attention over sentences that lie end to end in one [tokens, D] tensor, with no padding."""

from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from vhaf.encoder.dropout import dropout

_BLOCK_TOKENS = 80  # a larger block wastes arithmetic, a smaller one calls


class Layout(Protocol):
    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, drop: float) -> Tensor: ...


def layout_for(lengths: list[int], device: torch.device, *, independent: bool) -> Layout:
    if device.type == "cpu":
        return GroupedLayout(lengths, independent=independent)
    return ScatteredLayout(lengths, device)


@dataclass(frozen=True)
class _Group:
    count: int
    length: int
    bias: Tensor | None = None  # keeps several sentences in one block apart


class GroupedLayout:
    """For the CPU, where float32 matmuls beat the fused kernel: neighbours of one length form a batch.

    Short runs are joined into block-diagonal groups, which saves calls, unless each sentence's rounding
    must be `independent` of its neighbours.
    """

    def __init__(self, lengths: list[int], *, independent: bool) -> None:
        blocks: list[list[int]] = []
        for _, same in groupby(lengths):
            run = list(same)
            if blocks and not independent and sum(blocks[-1]) + sum(run) <= _BLOCK_TOKENS:
                blocks[-1] += run
            else:
                blocks.append(run)
        self._sizes = [sum(block) for block in blocks]
        self._groups = [self._group(block) for block in blocks]

    @staticmethod
    def _group(lengths: list[int]) -> _Group:
        if len(set(lengths)) == 1:
            return _Group(len(lengths), lengths[0])
        sentence = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
        return _Group(1, len(sentence), torch.where(sentence[:, None] == sentence, 0.0, -torch.inf))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, drop: float) -> Tensor:
        scale = (query.shape[-1] // heads) ** -0.5
        contexts = []
        parts = (tensor.split(self._sizes) for tensor in (query, key, value))
        for group, *projections in zip(self._groups, *parts, strict=True):
            q, k, v = (
                part.view(group.count, group.length, heads, -1)
                .transpose(1, 2)
                .to(torch.float32, memory_format=torch.contiguous_format)
                .contiguous()  # `to` leaves float32 as it is, and strides would change the rounding
                for part in projections
            )
            scores = q @ k.mT
            scores = scores * scale if group.bias is None else torch.add(group.bias, scores, alpha=scale)
            context = (dropout(scores.softmax(-1), drop) @ v).transpose(1, 2)
            contexts.append(context.to(query.dtype, memory_format=torch.contiguous_format).flatten(0, 1))
        return torch.cat(contexts).flatten(1)


class ScatteredLayout:
    """For a GPU, where launches cost more than arithmetic: pad for one fused attention call only."""

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
        self._mask = torch.from_numpy(mask).to(device, non_blocking=True)
        self._real = torch.from_numpy(np.flatnonzero(mask)).to(device, non_blocking=True)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, drop: float) -> Tensor:
        q, k, v = (
            part.new_zeros(self._mask.numel(), part.shape[-1])
            .index_copy(0, self._real, part)
            .view(*self._mask.shape, heads, -1)
            .transpose(1, 2)
            for part in (query, key, value)
        )
        context = scaled_dot_product_attention(q, k, v, self._mask[:, None, None], dropout_p=drop)
        return context.transpose(1, 2).reshape(self._mask.numel(), -1).index_select(0, self._real)
