"""Diagonal Gaussians, held by their log-variance so that no precision overflows."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor
    log_variance: Tensor

    def unsqueeze(self, dim: int) -> "Gaussian":
        return Gaussian(self.mean.unsqueeze(dim), self.log_variance.unsqueeze(dim))

    def aggregate(self, members_BSN: Tensor) -> "Gaussian":
        """VHAF's Eq. 10: [B, S, N or 1, Z] → [B, N, Z], each class's variance-weighted average."""
        log_precision_BSNZ = torch.where(members_BSN[..., None], -self.log_variance, -torch.inf)
        mean = (log_precision_BSNZ.softmax(1) * self.mean).sum(1)
        log_count_BN1 = members_BSN.sum(1, dtype=mean.dtype).log()[..., None]
        return Gaussian(mean, log_count_BN1 - log_precision_BSNZ.logsumexp(1))

    def divergence_from(self, other: "Gaussian") -> Tensor:
        """KL(self ‖ other), per dimension."""
        log_ratio = self.log_variance - other.log_variance
        shift = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return 0.5 * (log_ratio.exp() - log_ratio - 1 + shift)
