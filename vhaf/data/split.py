"""Divides classes among the splits, so that no split sees a class or a sentence of a later one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler, EpisodeShape, draw_rows
from vhaf.data.rows import Rows
from vhaf.errors import InputError

Pools = dict[str, np.ndarray]  # class → the rows that episodes may draw for it

SHARES = {"test": 0.2, "val": 0.16}  # as of FewAsp's classes
_ATTEMPTS = 40
_TRIAL_DRAWS = 20


def assign_rows(corpus: Corpus, classes: Mapping[str, Sequence[str]], needed: int = 1) -> dict[str, Pools]:
    """Test takes its sentences first, then val. A class that is left with fewer than `needed` drops out."""
    free = np.ones(len(corpus), bool)
    splits: dict[str, Pools] = {}
    for split in (name for name in ("test", "val", "train") if name in classes):
        pools = {name: corpus.examples[name] for name in sorted(classes[split])}
        pools = {name: rows[free[rows]] for name, rows in pools.items()}
        splits[split] = large_enough(pools, needed)
        for rows in splits[split].values():
            free[rows] = False
    return splits


def large_enough(pools: Pools, needed: int) -> Pools:
    return {name: rows for name, rows in pools.items() if len(rows) >= needed}


def subset(corpus: Corpus, pools: Pools) -> Corpus:
    chosen = np.zeros(len(corpus), bool)
    for rows in pools.values():
        chosen[rows] = True
    return corpus.select(np.flatnonzero(chosen), list(pools))


def gives_episodes(pools: Pools, ways: int, needed: int) -> bool:
    """Whether episodes can be drawn reliably. Classes may be large enough, yet share sentences."""
    if len(pools) < ways:
        return False
    generator, rows = np.random.default_rng(0), list(pools.values())
    draws = (
        draw_rows([rows[at] for at in generator.choice(len(rows), ways, replace=False)], needed, generator)
        for _ in range(_TRIAL_DRAWS)
    )
    return sum(drawn is not None for drawn in draws) >= _TRIAL_DRAWS // 3


def plan_split(
    corpus: Corpus, held_out: Sequence[str], ways: int, needed: int, seed: int
) -> dict[str, Pools] | None:
    """Of some seeded splits into train and `held_out`, the one that keeps the most classes.

    Among equals, it is the one whose sentences are divided most like its classes. None if no split works.
    """
    names = list(large_enough(corpus.examples, needed))
    if len(names) < ways * (1 + len(held_out)):
        return None
    generator = np.random.default_rng(seed)
    shuffled = [[names[at] for at in generator.permutation(len(names))] for _ in range(_ATTEMPTS)]
    counts = {split: max(ways, round(SHARES[split] * len(names))) for split in held_out}
    # Where sentences have many labels, training keeps enough only if few and rare classes are held out.
    rare_first = sorted(shuffled[0], key=lambda name: len(corpus.examples[name]))
    return _best_split(corpus, shuffled, counts, ways, needed) or _best_split(
        corpus, [rare_first, *shuffled], dict.fromkeys(held_out, ways), ways, needed
    )


def _best_split(
    corpus: Corpus, orders: list[list[str]], counts: Mapping[str, int], ways: int, needed: int
) -> dict[str, Pools] | None:
    best, record = None, (0, 0.0)
    for order in orders:
        remaining = iter(order)
        classes = {split: list(islice(remaining, count)) for split, count in counts.items()}
        splits = assign_rows(corpus, {**classes, "train": list(remaining)}, needed)
        examples = {split: sum(map(len, pools.values())) for split, pools in splits.items()}
        imbalance = sum(abs(examples[split] / sum(examples.values()) - SHARES[split]) for split in counts)
        merit = (sum(map(len, splits.values())), -imbalance)
        if merit > record and all(gives_episodes(pools, ways, needed) for pools in splits.values()):
            best, record = splits, merit
    return best


def episodes_of(rows: Rows, wanted: EpisodeShape, seed: int) -> EpisodeSampler:
    """Training episodes of the user's own classes. They shrink until half of the classes can take part."""
    labelled = ((text, rows.labels(row)) for row, text in enumerate(rows.texts))
    corpus = Corpus.from_rows((text, names, names) for text, names in labelled if names)
    corpus, most = replace(corpus, descriptions=rows.descriptions), wanted.shots + wanted.queries
    for needed in range(most, 1, -1):
        pools = large_enough(corpus.examples, needed)
        ways = max(2, min(wanted.ways, len(pools)))
        if (2 * len(pools) >= len(corpus.classes) or needed == 2) and gives_episodes(pools, ways, needed):
            shots = max(1, needed * wanted.shots // most)
            shape = EpisodeShape(ways=ways, shots=shots, queries=needed - shots)
            return EpisodeSampler(subset(corpus, pools), shape, "train", seed)
    raise InputError("a few-shot model needs two classes with two training rows each; use class-vectors")
