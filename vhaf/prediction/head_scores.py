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
from torch.nn.functional import pad

from vhaf.data.rows import Rows
from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.detector import Detector
from vhaf.models.head import Support
from vhaf.prediction.regression import by_length

# About nothing in particular, so they stand for "no class" in every support set. Model-written.
NEUTRAL_SENTENCES = (
    "Anyway, that is all I have to say.",
    "Here is what happened.",
    "I am not sure what to think.",
    "I had heard about it from a friend.",
    "It is what it is.",
    "It was really good.",
    "It was very bad.",
    "Let me explain.",
    "My sister lives a few hours away.",
    "Nothing else comes to mind.",
    "Okay then.",
    "That was on a Tuesday, I think.",
    "The weather was mild that week.",
    "They said the same thing.",
    "We will see.",
    "What can I say?",
)
HEAD_EXAMPLES = 32  # of a class. The regression reads all of them.
SHARED_ROWS = 64  # that every class sees, where the head needs counterexamples
_DEVIATIONS_PER_MEDIAN_DEVIATION = 1.4826  # of a normal distribution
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


def examples_of(rows: Rows, most: int = HEAD_EXAMPLES) -> list[list[str]]:
    return [[rows.texts[row] for row in np.sort(rows.examples(n, most))] for n in range(len(rows.classes))]


def groups_of(rows: Rows, label_texts: Sequence[str]) -> list[Group]:
    return [
        Group(text, own or [text], {rows.texts[row] for row in np.flatnonzero(has_R)})
        for text, own, has_R in zip(label_texts, examples_of(rows), rows.labels_RN.T, strict=True)
    ]


def shared_rows(rows: Rows) -> np.ndarray:
    return np.argsort(rows.keys_R)[:SHARED_ROWS]


class HeadProbability:
    """The papers' softmax, on one scale for every model, and with "none" as one more class."""

    def __init__(self, absent: Tensor, *, from_log_odds: bool) -> None:
        """`absent` holds raw scores of sentences for classes that they lack."""
        self._from_log_odds = from_log_odds
        self._median = absent.median()  # VHAF's divergences have a long tail
        deviation = (absent - self._median).abs().median()
        self._spread = (_DEVIATIONS_PER_MEDIAN_DEVIATION * deviation).clamp(min=1e-6)

    def __call__(self, raw_QN: Tensor) -> Tensor:
        if self._from_log_odds:  # each class on its own, with no need of a scale
            return raw_QN.double().sigmoid()
        return pad((raw_QN.double() - self._median) / self._spread, (0, 1)).softmax(-1)[:, :-1]


class Scorer:
    """Summarises the groups once, and scores any number of sentences against them."""

    def __init__(
        self, detector: Detector, encoded: EncodedTexts, groups: Sequence[Group], shared: Sequence[str] = ()
    ) -> None:
        """Each block is shown the `shared` sentences too."""
        self._detector, self._size = detector, len(groups)
        blocks = _blocks(groups, 0 if detector.head.classes_interact else _BLOCK_EXAMPLES)
        self._summaries = [(len(block), self._summarise(encoded, block, shared)) for block in blocks]

    def __call__(self, queries: Tokens) -> tuple[Tensor, Tensor]:
        """The scores [Q, N] and the attention [Q, N, T], on the CPU."""
        outputs = [
            (size, self._detector.head.classify(summary, queries)) for size, summary in self._summaries
        ]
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
            assignment_BS.to(self._detector.hardware.device),
            torch.tensor([labels], device=self._detector.hardware.device),
            encoded.tokens([[group.label_text for group in groups]]),
        )
        return self._detector.head.summarise(support)


def left_out_scores(detector: Detector, encoded: EncodedTexts, group: Group) -> Tensor:
    """Each example's score for its own class, made of the others. For an only example, of the label text."""
    count = len(group.examples)
    groups = [group.without(group.examples[fold::FOLDS]) for fold in range(min(count, FOLDS))]
    scores_KF = Scorer(detector, encoded, groups).of_texts(encoded, group.examples)
    return scores_KF[np.arange(count), np.arange(count) % FOLDS]


def cross_validated_scores(
    detector: Detector, encoded: EncodedTexts, groups: Sequence[Group], shared: Sequence[str]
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
        found.update(zip(out, Scorer(detector, encoded, *rest).of_texts(encoded, list(out)), strict=True))
    return found


def _blocks(groups: Sequence[Group], most_examples: int) -> Iterator[list[Group]]:
    block: list[Group] = []
    for group in groups:
        if block and sum(len(other.examples) for other in [*block, group]) > most_examples:
            yield block
            block = []
        block.append(group)
    yield block
