"""The head's raw scores for any number of classes, in pieces of bounded size.

Before the softmax, a head's score for a class depends on that class's examples alone. So classes can be
summarised a few at a time, and the same class can be summarised again without one of its examples.
A head whose classes interact is given them one at a time, which makes the same true of it. One that needs
counterexamples finds them in the other classes of its block, and in a sample that every block shares.
"""

from collections.abc import Collection, Iterator, Sequence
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
SHARED_FOLDS = 5  # where all classes are summarised again for each


class Group(NamedTuple):
    """What the head makes one class of."""

    label_text: str
    examples: Sequence[str]
    carriers: Collection[str] = ()  # further sentences that have the class, and are no counterexamples

    def without(self, texts: Collection[str]) -> "Group":
        return self._replace(
            examples=[text for text in self.examples if text not in texts] or [self.label_text]
        )


class Scorer:
    """Summarises the groups once, and scores any number of sentences against them."""

    def __init__(
        self, network: Network, encoded: EncodedTexts, groups: Sequence[Group], shared: Sequence[str] = ()
    ) -> None:
        """Each block is shown the `shared` sentences too."""
        self._network, self._size = network, len(groups)
        blocks = _blocks(groups, 0 if network.head.classes_interact else _BLOCK_EXAMPLES)
        self._summaries = [(len(block), self._summarise(encoded, block, shared)) for block in blocks]

    def __call__(self, queries: Tokens) -> tuple[Tensor, Tensor]:
        """The scores [Q, N] and the attention [Q, N, T], on the CPU."""
        outputs = [(size, self._network.head.classify(summary, queries)) for size, summary in self._summaries]
        raw_QN = torch.cat([output.scores_BQN[0, :, :size] for size, output in outputs], 1).cpu().double()
        return raw_QN, torch.cat([output.attention_BQNT[0, :, :size] for size, output in outputs], 1).cpu()

    @torch.no_grad()
    def of_texts(self, encoded: EncodedTexts, texts: Sequence[str]) -> Tensor:
        raw_QN = torch.empty(len(texts), self._size, dtype=torch.float64)
        for rows in by_length(texts, _QUERIES):
            raw_QN[rows] = self(encoded.tokens([[texts[row] for row in rows]]))[0]
        return raw_QN

    @torch.no_grad()
    def _summarise(self, encoded: EncodedTexts, groups: Sequence[Group], shared: Sequence[str]) -> Any:
        shown = {text for group in groups for text in group.examples}
        if rest := [text for text in shared if text not in shown]:
            groups = [*groups, Group(rest[0], rest)]  # one more class, whose scores are dropped
        texts = [text for group in groups for text in group.examples]
        assignment_BS = torch.repeat_interleave(torch.tensor([len(group.examples) for group in groups]))[None]
        labels = [[text in group.carriers or text in group.examples for group in groups] for text in texts]
        support = Support(
            encoded.tokens([texts]),
            assignment_BS.to(self._network.device),
            torch.tensor([labels], device=self._network.device),
            encoded.tokens([[group.label_text for group in groups]]),
        )
        return self._network.head.summarise(support)


def left_out_scores(network: Network, encoded: EncodedTexts, group: Group) -> Tensor:
    """Each example's score for its own class, made of the others. For an only example, of the label text."""
    count = len(group.examples)
    groups = [group.without(group.examples[fold::FOLDS]) for fold in range(min(count, FOLDS))]
    scores_KF = Scorer(network, encoded, groups).of_texts(encoded, group.examples)
    return scores_KF[np.arange(count), np.arange(count) % FOLDS]


def cross_validated_scores(
    network: Network, encoded: EncodedTexts, groups: Sequence[Group], shared: Sequence[str]
) -> dict[str, Tensor]:
    """For each sentence that a head with counterexamples is shown, all classes' scores made without it."""
    folds: dict[str, int] = {}
    for texts in (*(group.examples for group in groups), shared):
        for text in texts:
            folds.setdefault(text, len(folds) % SHARED_FOLDS)
    found: dict[str, Tensor] = {}
    for fold in sorted(set(folds.values())):
        out = {text: None for text, own in folds.items() if own == fold}
        rest = [group.without(out) for group in groups], [text for text in shared if text not in out]
        found.update(zip(out, Scorer(network, encoded, *rest).of_texts(encoded, list(out)), strict=True))
    return found


def _blocks(groups: Sequence[Group], most_examples: int) -> Iterator[list[Group]]:
    block: list[Group] = []
    for group in groups:
        if block and sum(len(other.examples) for other in [*block, group]) > most_examples:
            yield block
            block = []
        block.append(group)
    yield block
