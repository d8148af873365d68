"""A class's label text: its name or description, and the m words that its sentences vote for."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, islice

import numpy as np

from vhaf.augmentation.candidates import CandidateFinder, Candidates, Prompt
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import SupportSet
from vhaf.data.rows import Rows
from vhaf.data.words import topic_words
from vhaf.encoder.source import ModelSource

_PAPER_VOTERS = 2000
_LONGEST_WORD = 20


def plain_name(name: str) -> str:
    return " ".join(re.sub(r"[_#/]", " ", name).split()) or name


def plain_labels(classes: Iterable[str], descriptions: Mapping[str, str]) -> list[str]:
    return [descriptions.get(name) or plain_name(name) for name in classes]


def vote(ballots: Iterable[Candidates], m: int) -> list[str]:
    """The m words most often among a sentence's first m. Ties go to the larger summed probability."""
    votes: Counter[str] = Counter()
    mass: defaultdict[str, float] = defaultdict(float)
    for candidates in ballots:
        for word, probability in candidates[:m]:
            votes[word] += 1
            mass[word] += probability
    return sorted(votes, key=lambda word: (-votes[word], -mass[word], word))[:m]


def label_texts(
    labels: Sequence[str], examples: Sequence[Sequence[str]], m: int, find: CandidateFinder | None
) -> list[str]:
    """Each label, followed by the m words that its examples vote for."""
    prompts = [[Prompt(text, label) for text in own] for label, own in zip(labels, examples, strict=True)]
    if not (m and any(prompts)):
        return list(labels)
    assert find, "m > 0 needs a masked language model"
    found = find({prompt for own in prompts for prompt in own})
    return [
        " ".join([label, *vote(map(found.__getitem__, own), m)])
        for label, own in zip(labels, prompts, strict=True)
    ]


def labels_with_typical_words(rows: Rows, m: int) -> list[str]:
    """Each label, and the m words that best tell its rows from the others."""
    labels = plain_labels(rows.classes, rows.descriptions)
    if not m:
        return labels
    return [
        " ".join([label, *islice((word for word in words if word not in label.casefold()), m)])
        for label, words in zip(labels, typical_words(rows.texts, rows.labels_RN), strict=True)
    ]


def typical_words(texts: Sequence[str], groups_RN: np.ndarray) -> Iterator[list[str]]:
    """For each group, the words that tell its texts from the others, best first. It suits any language."""
    of_row = [{word for word in topic_words(text.casefold()) if len(word) <= _LONGEST_WORD} for text in texts]
    everywhere = Counter(chain.from_iterable(of_row))
    for has_R in groups_RN.T:
        own, size = Counter(chain.from_iterable(compress(of_row, has_R))), int(has_R.sum())
        # The F1 of taking the word for the group. A word must be at least twice as common there as usual.
        ranked = sorted(
            (-count / (everywhere[word] + size), word)
            for word, count in own.items()
            if count > 1 and count * len(texts) >= 2 * everywhere[word] * size
        )
        yield [word for _, word in ranked]


class LabelWriter:
    """The label texts of episodes. It asks `find` once about each sentence and label."""

    def __init__(
        self, m: int, words_from: str, mlm: ModelSource | None, find: CandidateFinder | None
    ) -> None:
        self.mlm, self.find, self._m, self._words_from = mlm, find, m, words_from
        self._known: dict[Prompt, Candidates] = {}
        self._by_corpus: dict[int, tuple[Corpus, dict[str, str]]] = {}  # held, so that no id is reused

    def __call__(self, supports: Sequence[SupportSet], corpus: Corpus | None = None) -> list[list[str]]:
        """For each support set, which was drawn from `corpus`. Without that, it is all that there is."""
        if self._m and self._words_from == "query" and corpus is not None:
            texts = self._of_corpus(corpus, {name for support in supports for name in support.classes})
            return [[texts[name] for name in support.classes] for support in supports]
        labels = [label for each in supports for label in plain_labels(each.classes, each.descriptions)]
        examples = [
            each.examples(at) if self._m else () for each in supports for at in range(len(each.classes))
        ]
        found = iter(label_texts(labels, examples, self._m, self._remembering))
        return [list(islice(found, len(support.classes))) for support in supports]

    def _of_corpus(self, corpus: Corpus, classes: set[str]) -> dict[str, str]:
        """The paper's way: many of a class's sentences vote, so its text is the same in every episode."""
        texts = self._by_corpus.setdefault(id(corpus), (corpus, {}))[1]
        new = sorted(classes - texts.keys())
        rows = (np.random.default_rng(0).permutation(corpus.examples[name])[:_PAPER_VOTERS] for name in new)
        labels, examples = plain_labels(new, corpus.descriptions), list(map(corpus.texts, rows))
        texts.update(zip(new, label_texts(labels, examples, self._m, self._remembering), strict=True))
        return texts

    def _remembering(self, prompts: Collection[Prompt]) -> Mapping[Prompt, Candidates]:
        if self.find and (missing := set(prompts) - self._known.keys()):
            self._known.update(self.find(missing))
        return self._known
