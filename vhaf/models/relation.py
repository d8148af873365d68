"""Relation network: Sung et al., 2018. A network, and no fixed metric, compares a query with a class.

Here a class is the mean of its examples, convolutions have width 1, and layer normalisation replaces batch
normalisation. It starts from He's weights and a score of 0.2, or some seeds never leave a constant score.
"""

import math

import torch
from pydantic import Field
from torch import Tensor, nn

from vhaf.models.attention import mean_pool, standardised
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.metric_head import MetricHead, MetricParams


class RelationParams(MetricParams):
    channels: int = Field(32, ge=1)


class Relation(MetricHead[Tensor]):
    """Class and query are two channels over the D features. Features have no neighbours, so the
    convolutions have width 1, which makes them linear layers."""

    Params = RelationParams

    def __init__(self, width: int, params: RelationParams) -> None:
        super().__init__(width, params)
        channels = params.channels
        self.convolutions = nn.Sequential(
            nn.Linear(2, channels), nn.ReLU(), nn.Linear(channels, channels), nn.ReLU()
        )
        last = nn.Linear(channels, 1)
        self.relation = nn.Sequential(nn.Linear(channels, channels), nn.ReLU(), last)
        # The mean over features leaves little signal. From torch's default weights, training
        # fits the share of positives first, and on some seeds never leaves that constant.
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)
        nn.init.zeros_(last.weight)
        nn.init.constant_(last.bias, math.log(1 / 4))  # the odds of one class in five

    def summarise(self, support: Support) -> Tensor:
        return standardised(support.class_means(mean_pool(support.sentences)))

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        query_BQ1D = standardised(mean_pool(queries))[:, :, None]
        pairs_BQND2 = torch.stack(torch.broadcast_tensors(classes[:, None], query_BQ1D), -1)
        logits_BQN = self.relation(self.convolutions(pairs_BQND2).mean(-2)).squeeze(-1)
        return self.pooled_output(logits_BQN, queries, classes)

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        """Each relation score is regressed on its own label."""
        return (output.scores_BQN.sigmoid() - labels_BQN.to(output.scores_BQN.dtype)).square().mean()
