"""A class's label text: its name or description, and the m words that its sentences vote for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from vhaf.augmentation.candidates import CandidateModel, Candidates, Prompt
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler, SupportSet
from vhaf.encoder.source import ModelSource
from vhaf.episodic.config import CommonParams

_PAPER_VOTERS = 2000


def plain_name(name: str) -> str:
    return " ".join(re.sub(r"[_#/]", " ", name).split()) or name


def plain_label(name: str, support: SupportSet) -> str:
    return support.descriptions.get(name) or plain_name(name)


def vote(ballots: Iterable[Candidates], m: int) -> list[str]:
    """The m words most often among a sentence's first m. Ties go to the larger summed probability."""
    votes: Counter[str] = Counter()
    mass: defaultdict[str, float] = defaultdict(float)
    for candidates in ballots:
        for word, probability in candidates[:m]:
            votes[word] += 1
            mass[word] += probability
    return sorted(votes, key=lambda word: (-votes[word], -mass[word], word))[:m]


def voters(support: SupportSet, label_words_from: str, corpus: Corpus | None) -> list[list[Prompt]]:
    """For each class, the prompts that choose its words. Without a corpus there is only the support set."""
    pool = corpus if label_words_from == "query" else None
    return [_class_voters(support, index, pool) for index in range(len(support.classes))]


def prompts_of(sampler: EpisodeSampler, episodes: int, label_words_from: str) -> set[Prompt]:
    """Only those that the first `episodes` ask about: a short search needs a fraction of a corpus."""
    prompts: set[Prompt] = set()
    seen: set[str] = set()
    for index in range(episodes):
        support = sampler.episode(index).support
        if label_words_from == "support" or not seen.issuperset(support.classes):
            prompts.update(chain.from_iterable(voters(support, label_words_from, sampler.corpus)))
            seen.update(support.classes)
    return prompts


def _class_voters(support: SupportSet, index: int, pool: Corpus | None) -> list[Prompt]:
    name = support.classes[index]
    if pool is None:
        sentences = support.examples(index)
    else:
        sentences = pool.texts(np.random.default_rng(0).permutation(pool.examples[name])[:_PAPER_VOTERS])
    label = plain_label(name, support)
    return [Prompt(sentence, label) for sentence in sentences]


class LabelWriter:
    """Candidates that are not `known` beforehand are asked of `finder` when first needed, or computed."""

    finder: Callable[[Collection[Prompt]], Mapping[Prompt, Candidates]] | None = None

    def __init__(
        self,
        params: CommonParams,
        mlm: ModelSource | None,
        hardware: Hardware,
        known: Mapping[Prompt, Candidates] | None = None,
    ) -> None:
        self.mlm = mlm
        self._params, self._hardware = params, hardware
        self._known = dict(known or {})
        self._by_corpus: dict[int, tuple[Corpus, dict[Hashable, str]]] = {}  # held, so that no id is reused

    def learn(self, known: Mapping[Prompt, Candidates]) -> None:
        self._known.update(known)

    def __call__(self, supports: Sequence[SupportSet], corpus: Corpus | None = None) -> list[list[str]]:
        """The label texts of each support set, which was drawn from `corpus`."""
        if self._params.m == 0:
            return [[plain_label(name, support) for name in support.classes] for support in supports]
        pool = corpus if self._params.label_words_from == "query" else None
        # Drawn from a corpus, a class's many voters are the same in every episode, and so is its text.
        texts = {} if pool is None else self._by_corpus.setdefault(id(pool), (pool, {}))[1]
        electorates: dict[Hashable, list[Prompt]] = {}
        keys: list[list[Hashable]] = [[] for _ in supports]
        for number, support in enumerate(supports):
            for index, name in enumerate(support.classes):
                key = (number, name) if pool is None else (name, plain_label(name, support))
                if key not in texts and key not in electorates:
                    electorates[key] = _class_voters(support, index, pool)
                keys[number].append(key)
        asked = chain.from_iterable(electorates.values())
        if missing := sorted({prompt for prompt in asked if prompt not in self._known}):
            found = self.finder(missing) if self.finder else zip(missing, self._model(missing), strict=True)
            self._known.update(found)
        texts.update({key: self._augment(prompts) for key, prompts in electorates.items()})
        return [[texts[key] for key in classes] for classes in keys]

    def _augment(self, prompts: list[Prompt]) -> str:
        return " ".join(
            [prompts[0].label, *vote((self._known[prompt] for prompt in prompts), self._params.m)]
        )

    @cached_property
    def _model(self) -> CandidateModel:
        assert self.mlm is not None, "m > 0 needs a masked language model"
        return CandidateModel(self.mlm, self._hardware)
