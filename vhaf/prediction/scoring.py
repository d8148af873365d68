"""The head's raw scores for any number of classes, in pieces of bounded size.

Before the softmax, a head's score for a class depends on that class's examples alone. So classes can be
summarised a few at a time, and the same class can be summarised again without one of its examples.
A head whose classes interact is given them one at a time, which makes the same true of it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.features import by_length
from vhaf.models.head import Support
from vhaf.prediction.network import Network

_BLOCK_EXAMPLES = 128  # summarised at once, unless one class has more
_QUERIES = 32  # classified at once
FOLDS = 10  # a class with at most so many examples leaves them out one by one


class Group(NamedTuple):
    """What the head makes one class of."""

    label_text: str
    examples: Sequence[str]


class Scorer:
    """Summarises the groups once, and scores any number of sentences against them."""

    def __init__(self, network: Network, encoded: EncodedTexts, groups: Sequence[Group]) -> None:
        self._network, self._size = network, len(groups)
        blocks = _blocks(groups, 0 if network.head.classes_interact else _BLOCK_EXAMPLES)
        self._summaries = [self._summarise(encoded, block) for block in blocks]

    def __call__(self, queries: Tokens) -> tuple[Tensor, Tensor]:
        """The scores [Q, N] and the attention [Q, N, T], on the CPU."""
        outputs = [self._network.head.classify(summary, queries) for summary in self._summaries]
        raw_QN = torch.cat([output.scores_BQN[0] for output in outputs], 1).cpu().double()
        return raw_QN, torch.cat([output.attention_BQNT[0] for output in outputs], 1).cpu()

    @torch.no_grad()
    def of_texts(self, encoded: EncodedTexts, texts: Sequence[str]) -> Tensor:
        raw_QN = torch.empty(len(texts), self._size, dtype=torch.float64)
        for rows in by_length(texts, _QUERIES):
            raw_QN[rows] = self(encoded.tokens([[texts[row] for row in rows]]))[0]
        return raw_QN

    @torch.no_grad()
    def _summarise(self, encoded: EncodedTexts, groups: Sequence[Group]) -> Any:
        sizes = torch.tensor([len(group.examples) for group in groups])
        assignment_BS = torch.repeat_interleave(sizes)[None].to(self._network.device)
        support = Support(
            encoded.tokens([[text for group in groups for text in group.examples]]),
            assignment_BS,
            torch.nn.functional.one_hot(assignment_BS).bool(),  # only the papers' thresholds read these
            encoded.tokens([[group.label_text for group in groups]]),
        )
        return self._network.head.summarise(support)


def left_out_scores(network: Network, encoded: EncodedTexts, group: Group) -> Tensor:
    """Each example's score for its own class, made of the others. For an only example, of the label text."""
    count = len(group.examples)
    fold_K = np.arange(count) % FOLDS
    rests = [
        [text for row, text in enumerate(group.examples) if fold_K[row] != fold]
        for fold in range(min(count, FOLDS))
    ]
    groups = [Group(group.label_text, rest or [group.label_text]) for rest in rests]
    return Scorer(network, encoded, groups).of_texts(encoded, group.examples)[np.arange(count), fold_K]


def _blocks(groups: Sequence[Group], most_examples: int) -> Iterator[list[Group]]:
    block: list[Group] = []
    for group in groups:
        if block and sum(len(other.examples) for other in [*block, group]) > most_examples:
            yield block
            block = []
        block.append(group)
    yield block
