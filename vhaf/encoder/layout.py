"""Self-attention over sentences that lie end to end in one [tokens, D] tensor, with no padding."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from vhaf.encoder.grouped import DistanceBias, GroupedLayout


class Layout(Protocol):
    def attend(self, projections: Tensor, heads: int, drop: float) -> Tensor:
        """[tokens, 3D], each token's query, key and value → [tokens, D]."""


def layout_for(
    lengths: list[int], by_distance: DistanceBias | None, device: torch.device, *, independent: bool
) -> Layout:
    if device.type == "cpu":
        return GroupedLayout(lengths, by_distance, independent=independent)
    return ScatteredLayout(lengths, by_distance, device=device)


class ScatteredLayout:
    """For a GPU, where launches cost more than arithmetic: pad for one fused attention call only."""

    def __init__(
        self, lengths: list[int], by_distance: DistanceBias | None = None, *, device: torch.device
    ) -> None:
        mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
        self._mask = torch.from_numpy(mask).to(device, non_blocking=True)
        self._real = torch.from_numpy(np.flatnonzero(mask)).to(device, non_blocking=True)
        self._bias = by_distance(max(lengths)) if by_distance else None

    def attend(self, projections: Tensor, heads: int, drop: float) -> Tensor:
        padded = projections.new_zeros(self._mask.numel(), projections.shape[-1])
        q, k, v = (
            padded.index_copy(0, self._real, projections)
            .view(*self._mask.shape, 3, heads, -1)
            .permute(2, 0, 3, 1, 4)
        )
        mask = self._mask[:, None, None]
        if self._bias is not None:
            mask = torch.where(mask, self._bias.to(q.dtype), -torch.inf)
        context = scaled_dot_product_attention(q, k, v, mask, dropout_p=drop)
        return context.transpose(1, 2).reshape(self._mask.numel(), -1).index_select(0, self._real)


class PaddedLayout:
    """For export: [Q, T, 3D] → [Q, T, D] in plain operations."""

    def __init__(self, mask_QT: Tensor, bias_HTT: Tensor | None) -> None:
        self._bias = (mask_QT[:, None, None].float() - 1) * 1e9
        if bias_HTT is not None:
            self._bias = self._bias + bias_HTT

    def attend(self, projections: Tensor, heads: int, drop: float) -> Tensor:
        width = int(projections.shape[-1]) // 3
        by_head = (*projections.shape[:2], heads, width // heads)
        q, k, v = (part.reshape(by_head).transpose(1, 2) for part in projections.split(width, -1))
        weights = (q @ k.transpose(2, 3) * (width // heads) ** -0.5 + self._bias).softmax(-1)
        return (weights @ v).transpose(1, 2).flatten(2)
