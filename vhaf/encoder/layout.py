"""Self-attention over sentences that lie end to end in one [tokens, D] tensor, with no padding."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from vhaf.encoder.grouped import DistanceBias, GroupedLayout

_ALIGNMENT = 8  # of a row of the bias; any other, the fused kernel would pad in each layer


class Layout(Protocol):
    def attend(self, projections: Tensor, drop: float) -> Tensor:
        """[tokens, 3D], each token's query, key and value → [tokens, D]."""


def layout_for(
    lengths: list[int], heads: int, by_distance: DistanceBias | None, like: Tensor, *, independent: bool
) -> Layout:
    if like.is_cpu:
        return GroupedLayout(lengths, heads, by_distance, independent=independent)
    return ScatteredLayout(lengths, heads, by_distance, like=like)


class ScatteredLayout:
    """For a GPU, where launches cost more than arithmetic: pad for one fused attention call only."""

    def __init__(
        self, lengths: list[int], heads: int, by_distance: DistanceBias | None = None, *, like: Tensor
    ) -> None:
        longest = -(-max(lengths) // _ALIGNMENT) * _ALIGNMENT
        mask = np.arange(longest) < np.array(lengths)[:, None]
        self._shape = *mask.shape, 3, heads, -1
        self._real = torch.from_numpy(np.flatnonzero(mask)).to(like.device, non_blocking=True)
        self._zeros = like.new_zeros(()).expand(mask.size, 3 * like.shape[1])
        bias = like.new_full((mask.size,), -torch.inf).index_fill_(0, self._real, 0).view(-1, 1, 1, longest)
        self._bias = bias + by_distance(longest).to(like.dtype) if by_distance else bias

    def attend(self, projections: Tensor, drop: float) -> Tensor:
        padded = self._zeros.index_copy(0, self._real, projections)
        q, k, v = padded.view(self._shape).permute(2, 0, 3, 1, 4).unbind()
        context = scaled_dot_product_attention(q, k, v, self._bias, dropout_p=drop)
        return context.transpose(1, 2).reshape(len(padded), -1).index_select(0, self._real)


class PaddedLayout:
    """For export: [Q, T, 3D] → [Q, T, D] in plain operations."""

    def __init__(self, mask_QT: Tensor, heads: int, bias_HTT: Tensor | None) -> None:
        self._heads = heads
        self._bias = (mask_QT[:, None, None].float() - 1) * 1e9
        if bias_HTT is not None:
            self._bias = self._bias + bias_HTT

    def attend(self, projections: Tensor, drop: float) -> Tensor:
        width, heads = int(projections.shape[-1]) // 3, self._heads
        by_head = (*projections.shape[:2], heads, width // heads)
        q, k, v = (part.reshape(by_head).transpose(1, 2) for part in projections.split(width, -1))
        weights = (q @ k.transpose(2, 3) * (width // heads) ** -0.5 + self._bias).softmax(-1)
        return (weights @ v).transpose(1, 2).flatten(2)
