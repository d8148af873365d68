"""Adaptive threshold estimation: VHAF's Eq. 13 to 15."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid


@dataclass(frozen=True)
class Separation:
    """How far each class lies from the support sentences that lack it: what a threshold is learnt from."""

    divergence_BNZ: Tensor
    has_negatives_BN: Tensor

    def where_known(self, thresholds_BN: Tensor) -> Tensor:
        """A class that every support sentence has gets 1/N."""
        return torch.where(self.has_negatives_BN, thresholds_BN, 1 / thresholds_BN.shape[-1])


class ThresholdNetwork(nn.Module):
    """Eq. 13, moved so that it starts near τ₀: t = sigmoid(tanh(r W₄) W₅ + logit τ₀).

    The equation has no bias, so a short training cannot take its thresholds far from 0.5.
    """

    def __init__(self, dz: int, d4: int, tau0: float) -> None:
        super().__init__()
        self.offset = math.log(tau0 / (1 - tau0))
        self.w4 = nn.Linear(dz, d4, bias=False)
        self.w5 = nn.Linear(d4, 1, bias=False)

    def forward(self, divergence_BNZ: Tensor) -> Tensor:
        return (self.w5(self.w4(divergence_BNZ).tanh()).squeeze(-1) + self.offset).sigmoid()


def focal_loss(
    margin_BQN: Tensor, labels_BQN: Tensor, *, gamma: float | Tensor, alpha: float | Tensor
) -> Tensor:
    """Eq. 14 and 15, averaged over B, Q and N. The margin is p − t."""
    s = margin_BQN.sigmoid()
    positive = -alpha * (1 - s) ** gamma * logsigmoid(margin_BQN)
    negative = -(1 - alpha) * s**gamma * logsigmoid(-margin_BQN)
    return torch.where(labels_BQN, positive, negative).mean((-3, -2, -1))
