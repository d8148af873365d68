"""LPN: Liu et al.'s label-enhanced prototypical network, 2022.

The label weights a class's examples, a contrastive loss shapes the token states, and a query gets as many
classes as a counter says.

Unlike LPNdemo/LPN, it has no dropout or warm-up, and the contrast is a plain mean over partners.
"""

from dataclasses import dataclass
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from vhaf.compute.linear import Linear
from vhaf.models.attention import attend, masked_softmax
from vhaf.models.head import Head, Output, Support, Tokens
from vhaf.models.losses import contrastive
from vhaf.settings import Settings

_VIEWS, _ATTENTION_WIDTH = 4, 256
_MOST_LABELS = 5


class LPNParams(Settings):
    rank: int = Field(100, ge=1)
    count_weight: float = Field(0.1, ge=0)
    contrast_weight: float = Field(0.01, ge=0)
    temperature: float = Field(0.1, gt=0)
    refinement: bool = False


class SentenceReader(nn.Module):
    """Self-attention with several views. Gives the [B, I, D] vectors and the [B, I, T] mean attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.keys = Linear(width, _ATTENTION_WIDTH)
        self.probes_VA = nn.Parameter(torch.randn(_VIEWS, _ATTENTION_WIDTH))
        self.merge = Linear(_VIEWS * width, width)

    def forward(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        h = tokens.states_BITD
        attention_BIVT = attend(self.probes_VA.expand(len(h), -1, -1), self.keys(h).tanh(), tokens.mask_BIT)
        return self.merge((attention_BIVT @ h).flatten(2).relu()), attention_BIVT.mean(2)


@dataclass(frozen=True)
class Prototypes:
    support: Support
    examples_BSD: Tensor
    labels_BND: Tensor
    prototypes_BND: Tensor


class LPN(Head[Prototypes]):
    Params = LPNParams

    def __init__(self, width: int, params: LPNParams) -> None:
        super().__init__(width, params)
        self.params = params
        self.reader = SentenceReader(width)
        self.example_factors = nn.Linear(width, params.rank)
        self.label_factors = nn.Linear(width, params.rank)
        self.counter = nn.Linear(width, _MOST_LABELS)
        self.class_probe = nn.Linear(2 * width, width)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        return {"special_tokens": True, "weight_decay": 0.2}

    def summarise(self, support: Support) -> Prototypes:
        examples_BSD, labels_BND = self.reader(support.sentences)[0], self.reader(support.label_text)[0]
        fit_BNS = self.label_factors(labels_BND) @ self.example_factors(examples_BSD).mT  # low-rank bilinear
        prototypes_BND = masked_softmax(fit_BNS, support.members_BNS) @ examples_BSD
        return Prototypes(support, examples_BSD, labels_BND, prototypes_BND)

    def classify(self, classes: Prototypes, queries: Tokens) -> Output:
        query_BQD, attention_BQT = self.reader(queries)
        scores_BQN = -(query_BQD[:, :, None] - classes.prototypes_BND[:, None]).square().sum(-1)
        last_rank_BQ1 = self.counter(query_BQD).argmax(-1, keepdim=True).clamp(max=scores_BQN.shape[-1] - 1)
        least_BQ1 = scores_BQN.softmax(-1).sort(descending=True).values.gather(-1, last_rank_BQ1)
        return Output(
            scores_BQN,
            least_BQ1.clamp(min=torch.finfo(least_BQ1.dtype).tiny).expand_as(scores_BQN),
            attention_BQT[:, :, None].expand(*scores_BQN.shape, -1),
            classes.prototypes_BND,
            for_loss=(classes, queries, query_BQD),
        )

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        classes, queries, query_BQD = output.for_loss
        labels_BIN = torch.cat([classes.support.labels_BSN, labels_BQN], 1)
        counted_BIK = self.counter(torch.cat([classes.examples_BSD, query_BQD], 1))
        count = nn.functional.cross_entropy(counted_BIK.mT, labels_BIN.sum(-1).clamp(1, _MOST_LABELS) - 1)
        return (
            -(labels_BQN * output.scores_BQN.log_softmax(-1)).mean()
            + self.params.count_weight * count
            + self.params.contrast_weight * self._contrast(classes, queries, labels_BIN)
        )

    def _contrast(self, classes: Prototypes, queries: Tokens, labels_BIN: Tensor) -> Tensor:
        """Between the sentences, each as read by each class that it has."""
        probes_BND = self.class_probe(torch.cat([classes.prototypes_BND, classes.labels_BND], -1))
        readings = [
            attend(probes_BND / probes_BND.shape[-1] ** 0.5, each.states_BITD, each.mask_BIT)
            @ each.states_BITD
            for each in (classes.support.sentences, queries)
        ]
        class_N = torch.arange(labels_BIN.shape[-1], device=labels_BIN.device)
        class_BA, has_BA = class_N.expand_as(labels_BIN).flatten(1), labels_BIN.flatten(1)
        pairs_BAA = (has_BA[:, :, None] & has_BA[:, None, :]).to(probes_BND.dtype)
        return contrastive(torch.cat(readings, 1).flatten(1, 2), class_BA, pairs_BAA, self.params.temperature)
