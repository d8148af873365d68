"""The token states of a set of sentences, stored without padding and looked up by text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Tokens:
    """Token states of padded sentences. What stands at a padded position is finite and never matters."""

    states_BITD: Tensor
    mask_BIT: Tensor  # true at real tokens


class EncodedTexts:
    def __init__(self, texts: Sequence[str], lengths: Sequence[int], states: Tensor) -> None:
        self._positions = {text: position for position, text in enumerate(texts)}
        self._lengths = np.array(lengths)
        self._starts = self._lengths.cumsum() - self._lengths
        self._states = states

    def tokens(self, texts_BI: Sequence[Sequence[str]]) -> Tokens:
        """The sentences in float32, padded to the longest among them."""
        positions = np.array([[self._positions[text] for text in texts] for texts in texts_BI])
        lengths = self._lengths[positions][..., None]
        steps = np.arange(lengths.max())
        rows = self._starts[positions][..., None] + np.minimum(steps, lengths - 1)
        device = self._states.device
        states = self._states.index_select(0, torch.from_numpy(rows.ravel()).to(device, non_blocking=True))
        mask = torch.from_numpy(steps < lengths).to(device, non_blocking=True)
        return Tokens(states.view(*rows.shape, -1).float(), mask)
