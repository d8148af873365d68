"""A support set for the methods that compare a query with each example, and not with one prototype."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from vhaf.models.head import Support


@dataclass(frozen=True)
class Examples:
    vectors_BSD: Tensor
    members_BNS: Tensor
    means_BND: Tensor

    @classmethod
    def of(cls, support: Support, vectors_BSD: Tensor) -> Self:
        return cls(vectors_BSD, support.members_BNS, support.class_means(vectors_BSD))

    def vote(self, affinity_BQS: Tensor) -> Tensor:
        """[B, Q, N]: scores whose softmax is each class's share of a softmax over the examples.

        A class gets its examples' mean, not their sum, so that more examples bring no more votes.
        """
        own_BQNS = torch.where(self.members_BNS[:, None], affinity_BQS[:, :, None], -torch.inf)
        return own_BQNS.logsumexp(-1) - self.members_BNS.sum(-1, dtype=affinity_BQS.dtype).log()[:, None]
