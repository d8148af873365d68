"""Matching network: Vinyals et al., 2016. A query attends to every example, and takes on their classes.

It has no LSTM over the support set, whose order would matter. A class gets the mean of its examples'
attention, which equals the sum where shots are equal.
"""

from torch.nn.functional import normalize

from vhaf.models.attention import mean_pool
from vhaf.models.examples import Examples
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.metric_head import MetricHead


class Matching(MetricHead[Examples]):
    def summarise(self, support: Support) -> Examples:
        return Examples.of(support, normalize(mean_pool(support.sentences), dim=-1))

    def classify(self, classes: Examples, queries: Tokens) -> Output:
        cosine_BQS = normalize(mean_pool(queries), dim=-1) @ classes.vectors_BSD.mT
        return self.pooled_output(classes.vote(cosine_BQS), queries, classes.means_BND)
