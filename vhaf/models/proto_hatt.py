"""Proto-HATT: Gao, Han, Liu and Sun, 2019. A prototypical network that attends to examples and features.

Unlike in thunlp/HATT-Proto, feature attention averages over the examples, so K is free. It ends in a
softplus, which cannot die as a ReLU can, and the head has no dropout.
"""

from dataclasses import dataclass

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from vhaf.models.attention import masked_softmax, mean_pool
from vhaf.models.examples import Examples
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.metric_head import MetricHead, MetricParams


class ProtoHATTParams(MetricParams):
    channels: int = Field(32, ge=1)


@dataclass(frozen=True)
class WeightedClasses:
    examples: Examples
    keys_BSD: Tensor
    feature_weights_BND: Tensor


class ProtoHATT(MetricHead[WeightedClasses]):
    Params = ProtoHATTParams

    def __init__(self, width: int, params: ProtoHATTParams) -> None:
        super().__init__(width, params)
        self.instance_key = nn.Linear(width, width)
        self.feature_reader = nn.Sequential(nn.Linear(2, params.channels), nn.ReLU())
        self.feature_weight = nn.Linear(params.channels, 1)

    def summarise(self, support: Support) -> WeightedClasses:
        x_BSD = mean_pool(support.sentences)
        examples = Examples.of(support, x_BSD)
        # The authors convolve over the K examples. A mean over them frees K, and their order.
        values_BSD2 = torch.stack([x_BSD, x_BSD - support.of_own_class(examples.means_BND)], -1)
        logits_BSD = self.feature_weight(self.feature_reader(values_BSD2)).squeeze(-1)
        return WeightedClasses(examples, self.instance_key(x_BSD), softplus(support.class_means(logits_BSD)))

    def classify(self, classes: WeightedClasses, queries: Tokens) -> Output:
        examples, query_BQD = classes.examples, mean_pool(queries)
        relevance_BQS = (self.instance_key(query_BQD)[:, :, None] * classes.keys_BSD[:, None]).tanh().sum(-1)
        attention_BQNS = masked_softmax(relevance_BQS[:, :, None], examples.members_BNS[:, None])
        prototypes_BQND = torch.einsum("bqns,bsd->bqnd", attention_BQNS, examples.vectors_BSD)
        squares_BQND = (prototypes_BQND - query_BQD[:, :, None]).square()
        distance_BQN = (classes.feature_weights_BND[:, None] * squares_BQND).sum(-1)
        return self.pooled_output(-distance_BQN, queries, examples.means_BND)
