"""N-way K-shot episodes. Episode i is a pure function of the corpus, the shape, a seed and i."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

from vhaf.data.corpus import Corpus
from vhaf.errors import InputError
from vhaf.settings import Settings

EVALUATION_SEED = 0
_DRAW_ATTEMPTS = 100
_PARTNERS_OF_THE_EPISODE = 0.25  # the rest come from any class


class EpisodeShape(Settings):
    ways: int = Field(default=5, ge=2)
    shots: int = Field(default=5, ge=1)
    queries: int = Field(default=5, ge=1)  # per class

    def __str__(self) -> str:
        return f"{self.ways}-way {self.shots}-shot"


@dataclass(frozen=True)
class SupportSet:
    """S example sentences for N classes, not necessarily as many for each."""

    classes: list[str]
    texts: list[str]
    assignment_S: np.ndarray  # the class that each sentence is an example of
    labels_SN: np.ndarray  # every class that each sentence has
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of some or all classes
    originals: list[str] | None = None  # the texts before any was joined to another

    def examples(self, class_index: int) -> list[str]:
        return [
            (self.originals or self.texts)[row] for row in np.flatnonzero(self.assignment_S == class_index)
        ]


@dataclass(frozen=True)
class Episode:
    support: SupportSet
    queries: list[str]
    labels_QN: np.ndarray


def draw_rows(pools: Sequence[np.ndarray], needed: int, generator: np.random.Generator) -> np.ndarray | None:
    """[N, K + Q] distinct rows from the pools of N classes, or None if the classes ran out of sentences."""
    drawn: dict[int, list[int]] = {}
    used: set[int] = set()
    # Small classes choose first, before larger ones take the sentences that they share.
    for index, pool in sorted(enumerate(pools), key=lambda item: len(item[1])):
        candidates = generator.choice(pool, min(len(pool), needed + len(used)), replace=False)
        drawn[index] = [row for row in candidates.tolist() if row not in used][:needed]
        if len(drawn[index]) < needed:
            return None
        used.update(drawn[index])
    return np.array([drawn[index] for index in range(len(pools))])


class EpisodeSampler:
    def __init__(self, corpus: Corpus, shape: EpisodeShape, split: str, seed: int = EVALUATION_SEED) -> None:
        self.corpus, self.shape, self.split, self.seed = corpus, shape, split, seed
        self._classes = corpus.classes
        if len(self._classes) < shape.ways:
            raise InputError(
                f"episode.ways: {shape.ways} is more than the {len(self._classes)} classes "
                f"of the {split} split"
            )
        needed = shape.shots + shape.queries
        if small := [name for name, rows in corpus.examples.items() if len(rows) < needed]:
            smallest = min(small, key=lambda name: len(corpus.examples[name]))
            raise InputError(
                f"episode.shots + episode.queries is {needed}, but {len(small)} classes of the {split} split "
                f"have fewer sentences: {smallest!r} has {len(corpus.examples[smallest])}"
            )

    def first(self, count: int) -> list[Episode]:
        return [self.episode(index) for index in range(count)]

    def episode(self, index: int) -> Episode:
        generator = np.random.default_rng([self.seed, index])
        for _ in range(_DRAW_ATTEMPTS):
            chosen = generator.choice(len(self._classes), self.shape.ways, replace=False)
            classes = [self._classes[position] for position in chosen]
            pools = [self.corpus.examples[name] for name in classes]
            if (rows := draw_rows(pools, self.shape.shots + self.shape.queries, generator)) is not None:
                return self._assemble(classes, rows)
        raise InputError(
            f"episode: the {self.split} classes share too many sentences to give each of {self.shape.ways} "
            f"classes {self.shape.shots + self.shape.queries} of its own; lower episode.shots or episode.ways"
        )

    def joined_episode(self, index: int, share: float) -> Episode:
        """Episode `index`, in which a `share` of the sentences have the words and labels of a second one."""
        episode, generator = self.episode(index), np.random.default_rng([self.seed, index, 1])
        support = episode.support
        texts, labels_IN = (
            [*support.texts, *episode.queries],
            np.vstack([support.labels_SN, episode.labels_QN]),
        )
        for at in np.flatnonzero(generator.random(len(texts)) < share):
            names = support.classes if generator.random() < _PARTNERS_OF_THE_EPISODE else self._classes
            partner = generator.choice(self.corpus.examples[names[generator.integers(len(names))]], 1)
            first, second = [texts[at], *self.corpus.texts(partner)][:: generator.choice([1, -1])]
            texts[at] = f"{first.rstrip(' .!?。')}, {second}"
            labels_IN[at] |= self._labels(partner, support.classes)[0]
        size = len(support.texts)
        joined = replace(support, texts=texts[:size], labels_SN=labels_IN[:size], originals=support.texts)
        return Episode(joined, texts[size:], labels_IN[size:])

    def _assemble(self, classes: list[str], rows: np.ndarray) -> Episode:
        shots = self.shape.shots
        support, queries = rows[:, :shots].ravel(), rows[:, shots:].ravel()
        assignment = np.repeat(np.arange(len(classes)), shots)
        descriptions = {name: text for name in classes if (text := self.corpus.descriptions.get(name))}
        return Episode(
            SupportSet(
                classes, self.corpus.texts(support), assignment, self._labels(support, classes), descriptions
            ),
            self.corpus.texts(queries),
            self._labels(queries, classes),
        )

    def _labels(self, rows: np.ndarray, classes: list[str]) -> np.ndarray:
        carriers = [self.corpus.labelled[name] for name in classes]
        return np.stack(
            [having.take(having.searchsorted(rows), mode="clip") == rows for having in carriers], 1
        )
