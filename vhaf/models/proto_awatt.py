"""Proto-AWATT: Hu et al., 2021. Attention denoises examples and queries, and a policy sets the threshold.

The attention follows Proto-SLWLA's paper and LDF's code. No source gave the policy's details, so they are
ours: it trains beside the rest, for the query's expected F1, and changes no score.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from vhaf.models.denoising import DenoisingHead, DenoisingParams
from vhaf.models.head import Output, Support, Tokens

_POLICY_WIDTH = 64
_ACTIONS = 50  # thresholds at which the expected reward is taken


class ProtoAWATTParams(DenoisingParams):
    learned_threshold: bool = True


@dataclass(frozen=True)
class Beta:
    """A distribution over each query's threshold. Both parameters exceed 1, so it has one mode."""

    a_BQ: Tensor
    b_BQ: Tensor

    @property
    def mode_BQ(self) -> Tensor:
        return (self.a_BQ - 1) / (self.a_BQ + self.b_BQ - 2)

    def over(self, thresholds_C: Tensor) -> Tensor:
        """[C, B, Q]: the density at these thresholds, normalised to sum to 1."""
        at_C11 = thresholds_C[:, None, None]
        return ((self.a_BQ - 1) * at_C11.log() + (self.b_BQ - 1) * (-at_C11).log1p()).softmax(0)


class ThresholdPolicy(nn.Module):
    """Reads each class's squared difference and probability, and pools over the classes to free N."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.reader = nn.Sequential(nn.Linear(width + 1, _POLICY_WIDTH), nn.Tanh())
        self.shape = nn.Linear(2 * _POLICY_WIDTH, 2)

    def forward(self, difference_BQND: Tensor, probabilities_BQN: Tensor) -> Beta:
        read = self.reader(torch.cat([difference_BQND.square(), probabilities_BQN[..., None]], -1).detach())
        a_BQ, b_BQ = (1.001 + softplus(self.shape(torch.cat([read.mean(2), read.amax(2)], -1)))).unbind(-1)
        return Beta(a_BQ, b_BQ)


class ProtoAWATT(DenoisingHead[Tensor]):
    Params = ProtoAWATTParams

    def __init__(self, width: int, params: ProtoAWATTParams) -> None:
        super().__init__(width, params)
        self.threshold = ThresholdPolicy(width) if params.learned_threshold else None

    @classmethod
    def active_threshold_params(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return () if params["learned_threshold"] and not params["refinement"] else ("tau",)

    def summarise(self, support: Support) -> Tensor:
        return support.class_means(self.denoise(support))

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        output, difference_BQND = self.measure(classes, queries)
        if self.threshold is None:
            return output
        policy: Beta = self.threshold(difference_BQND, output.probabilities_BQN)
        thresholds_BQN = policy.mode_BQ[..., None].expand_as(output.scores_BQN)
        return replace(output, thresholds_BQN=thresholds_BQN, for_loss=policy)

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        error = super().loss(output, labels_BQN)
        return error if self.threshold is None else error + _expected_miss(output, labels_BQN)


def _expected_miss(output: Output, labels_BQN: Tensor) -> Tensor:
    """1 − a query's F1, expected under the policy: what REINFORCE would estimate from samples."""
    scores = output.scores_BQN
    thresholds_C = (torch.arange(_ACTIONS, dtype=scores.dtype, device=scores.device) + 0.5) / _ACTIONS
    predicted_CBQN = output.predicted_at(thresholds_C.view(-1, 1, 1, 1))
    hits_CBQ = (predicted_CBQN & labels_BQN).sum(-1, dtype=scores.dtype)
    f1_CBQ = 2 * hits_CBQ / (predicted_CBQN.sum(-1) + labels_BQN.sum(-1))
    return 1 - (output.for_loss.over(thresholds_C) * f1_CBQ).sum(0).mean()
