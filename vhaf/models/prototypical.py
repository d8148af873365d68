"""Prototypical network: Snell, Swersky and Zemel, 2017. A class is the mean of its examples."""

from torch import Tensor

from vhaf.models.attention import mean_pool
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.metric_head import MetricHead


class Prototypical(MetricHead[Tensor]):
    def summarise(self, support: Support) -> Tensor:
        return support.class_means(mean_pool(support.sentences))

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        squared_distance_BQN = (mean_pool(queries)[:, :, None] - classes[:, None]).square().sum(-1)
        return self.pooled_output(-squared_distance_BQN, queries, classes)
