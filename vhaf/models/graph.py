"""Graph network: Garcia and Bruna, 2018. Sentences pass messages along learnt edges.

It follows the network in thunlp/FewRel, but a query sends no messages, labels enter as a bias on edges within
a class, and edge networks have one hidden layer and no batch normalisation. So N and K are free.
"""

from dataclasses import dataclass

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from vhaf.models.attention import mean_pool, standardised
from vhaf.models.examples import Examples
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.metric_head import MetricHead, MetricParams

_PAIRS_AT_ONCE = 20_000  # bounds the memory of a class with hundreds of examples


class GraphParams(MetricParams):
    rounds: int = Field(2, ge=0)
    growth: int = Field(48, ge=1)


class Edges(nn.Module):
    """[B, I, S]: the affinity of each node to each example, from their absolute difference."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.network = nn.Sequential(nn.Linear(width, hidden), nn.LeakyReLU(), nn.Linear(hidden, 1))

    def forward(self, nodes_BID: Tensor, examples_BSD: Tensor) -> Tensor:
        most = max(1, _PAIRS_AT_ONCE // examples_BSD.shape[:2].numel())
        # An exported graph has a fixed number of parts, for any number of nodes.
        parts = (nodes_BID,) if torch.jit.is_tracing() else nodes_BID.split(most, 1)
        affinities = [self.network((part[:, :, None] - examples_BSD[:, None]).abs()) for part in parts]
        return torch.cat(affinities, 1).squeeze(-1)


class Round(nn.Module):
    """Appends to each node what a linear layer makes of it and of its neighbours' weighted mean."""

    def __init__(self, width: int, growth: int) -> None:
        super().__init__()
        self.edges = Edges(width, 2 * growth)
        self.same_class = nn.Parameter(torch.ones(()))
        self.convolution = nn.Linear(2 * width, growth)

    def forward(self, nodes_BID: Tensor, examples_BSD: Tensor, same_class_BIS: Tensor | int = 0) -> Tensor:
        adjacency_BIS = (self.edges(nodes_BID, examples_BSD) + self.same_class * same_class_BIS).softmax(-1)
        added = self.convolution(torch.cat([nodes_BID, adjacency_BIS @ examples_BSD], -1))
        return torch.cat([nodes_BID, leaky_relu(added)], -1)


@dataclass(frozen=True)
class Nodes:
    before_rounds: list[Tensor]  # the examples as each round found them
    final: Examples


class Graph(MetricHead[Nodes]):
    """A query listens to the examples and sends nothing back. Labels enter through the edges, and not as
    one-hot features, so that the number of classes is free."""

    Params = GraphParams
    classes_interact = True

    def __init__(self, width: int, params: GraphParams) -> None:
        super().__init__(width, params)
        widths = [width + done * params.growth for done in range(params.rounds + 1)]
        self.rounds = nn.ModuleList(Round(each, params.growth) for each in widths[:-1])
        self.last_edges = Edges(widths[-1], 2 * params.growth)

    def summarise(self, support: Support) -> Nodes:
        same_class_BSS = support.assignment_BS[:, :, None] == support.assignment_BS[:, None, :]
        states = [standardised(mean_pool(support.sentences))]
        for passing in self.rounds:
            states.append(passing(states[-1], states[-1], same_class_BSS))
        return Nodes(states[:-1], Examples.of(support, states[-1]))

    def classify(self, classes: Nodes, queries: Tokens) -> Output:
        nodes_BQD = standardised(mean_pool(queries))
        for passing, examples_BSD in zip(self.rounds, classes.before_rounds, strict=True):
            nodes_BQD = passing(nodes_BQD, examples_BSD)
        scores_BQN = classes.final.vote(self.last_edges(nodes_BQD, classes.final.vectors_BSD))
        return self.pooled_output(scores_BQN, queries, classes.final.means_BND)
