"""Turns the `data` setting into a corpus for each of the three splits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Self

import pyarrow.compute as pc

from vhaf.data.cells import folded
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeShape
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.readers import Reader
from vhaf.data.shapes import shape_error, small_classes
from vhaf.data.sources import NAMES, SAMPLE, SPLITS, DataSource, audit_sheets, locate
from vhaf.data.split import (
    Pools,
    assign_rows,
    gives_episodes,
    large_enough,
    plan_split,
    subset,
)
from vhaf.errors import InputError, NoEpisodesError
from vhaf.settings import unknown
from vhaf.storage import hash_json

__all__ = ["NAMES", "SAMPLE", "SPLITS", "DataSource", "Dataset", "load_split", "overlap", "read_corpora"]


@dataclass(frozen=True)
class Dataset:
    """Three corpora with no class in common."""

    train: Corpus
    val: Corpus
    test: Corpus
    notes: list[str] = field(default_factory=list)  # what was left out or merged, a line each

    @classmethod
    def load(cls, source: DataSource, shape: EpisodeShape, options: ReadOptions = DEFAULTS) -> Self:
        reader = Reader(options)
        return cls.split(read_corpora(source, reader), shape, options.split_seed, reader.notes)

    @classmethod
    def split(cls, given: Mapping[str, Corpus], shape: EpisodeShape, seed: int, notes: Notes) -> Self:
        """Keep the splits that are given, and take the classes of the others from `train`."""
        _check_given(given)
        missing = [split for split in SPLITS if split not in given]

        def plan(ways: int, needed: int) -> dict[str, Pools] | None:
            splits = {split: large_enough(corpus.examples, needed) for split, corpus in given.items()}
            if not all(gives_episodes(pools, ways, needed) for pools in splits.values()):
                return None
            made = plan_split(given["train"], missing, ways, needed, seed) if missing else {}
            return None if made is None else splits | made

        needed = shape.shots + shape.queries
        small = small_classes(given.values(), needed)
        notes.add(f"classes under {needed} sentences (shots + queries), left out", len(small), some(small))
        if (splits := plan(shape.ways, needed)) is None:
            parts = {"the data": given["train"]} if len(given) == 1 else given
            where, flag = "in each of train, val and test", "--set episode.{}={}"
            raise shape_error(shape, parts, where, lambda *size: plan(*size) is not None, flag)
        kept = {name for pools in splits.values() for name in pools}
        large = [name for corpus in given.values() for name in large_enough(corpus.examples, needed)]
        crowded = [quoted(name) for name in large if name not in kept]
        notes.add(
            "classes too small without the sentences of val and test, left out", len(crowded), some(crowded)
        )
        corpora = {split: _narrow(given.get(split, given["train"]), splits[split]) for split in SPLITS}
        unused = sum(map(len, given.values())) - sum(map(len, corpora.values()))
        notes.add("sentences whose classes are all too small, left out", unused)
        for pair, count in overlap(corpora).items() if len(given) > 1 else ():
            notes.add(f"sentences in both {' and '.join(pair)}, kept as given", count)
        return cls(corpora["train"], corpora["val"], corpora["test"], notes.lines())

    def splits(self) -> dict[str, Corpus]:
        return {split: getattr(self, split) for split in SPLITS}

    def classes(self) -> dict[str, list[str]]:
        return {split: corpus.classes for split, corpus in self.splits().items()}

    def fingerprint(self) -> str:
        return hash_json([corpus.fingerprint() for corpus in self.splits().values()])


@contextmanager
def naming_the_setting() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"data: {error}") from None


def read_corpora(source: DataSource, reader: Reader) -> dict[str, Corpus]:
    """The splits that the source gives. Data without a split is all under `train`."""
    with naming_the_setting():
        files = locate(source, reader.options, reader.notes)
        sheets = [quoted(path.name) for path in audit_sheets(source, files, reader.options, reader.notes)]
        reader.notes.add("sheets of an audit, which only `vhaf search own` takes", len(sheets), some(sheets))
        return _read(files, reader)


def _read(files: Mapping[str, list[Path]], reader: Reader) -> dict[str, Corpus]:
    corpora = {split: reader.corpus(paths) for split, paths in files.items()}
    described = reader.descriptions([name for corpus in corpora.values() for name in corpus.classes])
    return (
        {
            split: replace(
                corpus, descriptions={name: described[name] for name in corpus.classes if name in described}
            )
            for split, corpus in corpora.items()
        }
        if described
        else corpora
    )


def load_split(
    source: DataSource,
    split: str,
    shape: EpisodeShape,
    options: ReadOptions = DEFAULTS,
    classes: Mapping[str, list[str]] | None = None,
) -> Corpus:
    """One split, to score a model on. `classes` is the split that the model was made with."""
    if split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    with naming_the_setting():
        files = locate(source, options, Notes(), SPLITS if split == "train" else [split])
        origin = split if split in files else "train"
        if origin not in files:
            raise InputError(f"{source} has no {split} file")
        corpus = _read({origin: files[origin]}, Reader(options))[origin]
    needed, pools = shape.shots + shape.queries, corpus.examples
    if origin == "train" and (missing := [name for name in SPLITS if name not in files]):
        pools = _own_split(corpus, split, missing, shape, options.split_seed, classes or {})

    def works(ways: int, needed: int) -> bool:
        return gives_episodes(large_enough(pools, needed), ways, needed)

    if not works(shape.ways, needed):
        raise shape_error(
            shape, {f"the {split} split": subset(corpus, pools)}, "to draw from", works, "--{} {}"
        )
    return _narrow(corpus, large_enough(pools, needed))


def _own_split(
    corpus: Corpus,
    split: str,
    missing: list[str],
    shape: EpisodeShape,
    seed: int,
    stored: Mapping[str, list[str]],
) -> Pools:
    """The classes of `split` in data that has no file for it."""
    spelling = {folded(name): name for name in corpus.classes}
    known = {
        part: [spelling[key] for key in map(folded, stored.get(part, [])) if key in spelling]
        for part in SPLITS
    }
    if 2 * len(known[split]) > len(stored.get(split, [])):
        return assign_rows(corpus, known)[split]
    # Other data than the model's. It is split as a search would split it, if it has nothing that the model
    # has met and enough classes; otherwise all of its new classes are scored.
    met = {name for part in SPLITS[: SPLITS.index(split)] for name in known[part]}
    planned = None if met else plan_split(corpus, missing, shape.ways, shape.shots + shape.queries, seed)
    return (
        planned[split]
        if planned
        else {name: rows for name, rows in corpus.examples.items() if name not in met}
    )


def overlap(corpora: Mapping[str, Corpus]) -> dict[tuple[str, str], int]:
    """How many sentences each pair of splits shares."""
    return {
        (first, second): pc.is_in(corpora[first].table["text"], corpora[second].table["text"])
        .to_numpy()
        .sum()
        .item()
        for first, second in combinations(corpora, 2)
    }


def _narrow(corpus: Corpus, pools: Pools) -> Corpus:
    return corpus if len(pools) == len(corpus.classes) else subset(corpus, pools)


def _check_given(given: Mapping[str, Corpus]) -> None:
    remedy = "pass --resplit to pool the files and split their classes anew"
    if "train" not in given:
        raise InputError(f"data: there is no train file, only {' and '.join(given)}; add one, or {remedy}")
    for first, second in combinations(given, 2):
        earlier = {folded(name) for name in given[first].classes}
        if shared := [name for name in given[second].classes if folded(name) in earlier]:
            raise NoEpisodesError(
                f"data: {first} and {second} share {len(shared)} classes, such as {quoted(shared[0])}; "
                f"few-shot scores need classes that training never saw, so {remedy}"
            )
