"""Turns the `data` setting into a corpus for each of the three splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Self

from vhaf.data import fewasp
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeShape
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.readers import SUFFIXES, read_corpus
from vhaf.errors import InputError
from vhaf.hashing import hash_json

SPLITS = ("train", "val", "test")
NAMES = ("sample", *fewasp.FOLDERS)
SAMPLE = Path(__file__).with_name("sample")

DataSource = str | Mapping[str, str]  # a name, a folder, or a file for each split


def load_split(
    source: DataSource,
    split: str,
    shape: EpisodeShape,
    options: ReadOptions = DEFAULTS,
    classes: Mapping[str, list[str]] | None = None,
) -> Corpus:
    try:
        return read_corpus(_locate(source, split))
    except InputError as error:
        raise InputError(f"data: {error}") from None


def _locate(source: DataSource, split: str) -> Path:
    if not isinstance(source, str):
        return Path(source[split]).expanduser()
    if source in fewasp.FOLDERS:
        return fewasp.fetch(source, split)
    folder = SAMPLE if source == "sample" else Path(source).expanduser()
    if not folder.exists():
        raise InputError(f"{source} does not exist; give a folder or one of {', '.join(NAMES)}")
    if not folder.is_dir():
        raise InputError(f"{source} is one file; give a folder with train, val and test files")
    names = [split + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if not found:
        raise InputError(f"{folder} has no {' or '.join(names)}")
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0]


@dataclass(frozen=True)
class Dataset:
    """Three corpora with no class in common."""

    train: Corpus
    val: Corpus
    test: Corpus
    notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, source: DataSource, shape: EpisodeShape, options: ReadOptions = DEFAULTS) -> Self:
        corpora = {split: load_split(source, split, shape, options) for split in SPLITS}
        for first, second in combinations(SPLITS, 2):
            if shared := sorted(set(corpora[first].classes) & set(corpora[second].classes)):
                raise InputError(
                    f"data: {first} and {second} share {len(shared)} classes, such as {shared[0]!r}; "
                    "few-shot scores need classes that training never saw"
                )
        return cls(corpora["train"], corpora["val"], corpora["test"])

    def splits(self) -> dict[str, Corpus]:
        return {split: getattr(self, split) for split in SPLITS}

    def classes(self) -> dict[str, list[str]]:
        return {split: corpus.classes for split, corpus in self.splits().items()}

    def fingerprint(self) -> str:
        return hash_json([corpus.fingerprint() for corpus in self.splits().values()])
