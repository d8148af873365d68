"""Random episodes of token states in float64: plain lists for the transcriptions, padded for the heads."""

from dataclasses import dataclass

import torch

from tests.vhaf.helpers import SMALL_HEADS
from vhaf.models import HEADS
from vhaf.models.head import Support, Tokens

WIDTH = 8


@dataclass
class Case:
    support: list  # of [T, D]
    assignment: list
    support_labels: torch.Tensor
    label_text: list
    queries: list
    query_labels: torch.Tensor

    def examples(self, c):
        return [h for h, own in zip(self.support, self.assignment, strict=True) if own == c]


def random_case(seed, shots=(2, 2, 2), queries=4):
    torch.manual_seed(seed)
    ways = len(shots)

    def sentences(count, longest):
        return [torch.randn(int(t), WIDTH).double() for t in torch.randint(1, longest + 1, (count,))]

    def labels(own):
        return (torch.rand(len(own), ways) < 0.25) | torch.eye(ways, dtype=torch.bool)[own]

    assignment = [c for c, count in enumerate(shots) for _ in range(count)]
    return Case(
        sentences(len(assignment), 6),
        assignment,
        labels(assignment),
        sentences(ways, 3),
        sentences(queries, 6),
        labels([q % ways for q in range(queries)]),
    )


def random_head(model, seed=0, **params):
    torch.manual_seed(seed)
    method = HEADS[model]
    head = method(WIDTH, method.Params.parse(SMALL_HEADS.get(model, {}) | params)).double()
    with torch.no_grad():
        for weight in head.parameters():  # equal initial values would hide swapped inputs
            weight += 0.1 * torch.randn_like(weight)
    return head


def padded(sentences_BI, extra=0, noise=0.0):
    longest = max(len(h) for sentences in sentences_BI for h in sentences) + extra
    states = noise * torch.randn(len(sentences_BI), len(sentences_BI[0]), longest, WIDTH).double()
    mask = torch.zeros(states.shape[:-1], dtype=torch.bool)
    for b, sentences in enumerate(sentences_BI):
        for i, h in enumerate(sentences):
            states[b, i, : len(h)], mask[b, i, : len(h)] = h, True
    return Tokens(states, mask)


def run(head, *cases, **padding):
    """The head's output and loss for a batch of cases."""
    support = Support(
        padded([case.support for case in cases], **padding),
        torch.tensor([case.assignment for case in cases]),
        torch.stack([case.support_labels for case in cases]),
        padded([case.label_text for case in cases], **padding),
    )
    output = head(support, padded([case.queries for case in cases], **padding))
    return output, head.loss(output, torch.stack([case.query_labels for case in cases]))


def softmax(scores):
    exps = [score.exp() for score in scores]
    return [value / sum(exps) for value in exps]


def weighted_sum(weights, vectors):
    return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))


def table(rows):
    return torch.stack([torch.stack(row) for row in rows])


def gradients(loss, head):
    weights = list(head.parameters())
    return torch.autograd.grad(loss, weights, materialize_grads=True) if weights else ()
