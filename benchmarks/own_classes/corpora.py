"""The benchmark's corpora, each as rows to search and rows to score."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.data.rows import Rows

Row = tuple[str, list[str]]
Parts = tuple[list[Row], list[Row]]

_SCORED_SHARE = 0.3  # of a corpus that comes in one file


def _nlupp(folder: Path) -> Parts:
    def folds(numbers: Iterable[int]) -> list[Row]:
        records = (each for n in numbers for each in json.loads((folder / f"fold{n}.json").read_bytes()))
        return [(record["text"], record.get("intents", [])) for record in records]

    return folds(range(14)), folds(range(14, 20))


def _goemotions(folder: Path) -> Parts:
    names = (folder / "labels.txt").read_text(encoding="utf-8").split()

    def rows(file: str) -> list[Row]:
        lines = (line.split("\t") for line in (folder / file).read_text(encoding="utf-8").splitlines())
        return [(text, [names[int(n)] for n in numbers.split(",")]) for text, numbers, _ in lines]

    return rows("dev.tsv"), rows("test.tsv")


def by_row(rows: list[Row]) -> Parts:
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    scored = round(_SCORED_SHARE * len(rows))
    return shuffled[scored:], shuffled[:scored]


def _train_and_test(folder: Path, suffix: str, options: ReadOptions = DEFAULTS) -> Parts:
    return read_labelled(folder / f"train{suffix}", options), read_labelled(folder / f"test{suffix}", options)


_STEAM = ReadOptions(text_column="cleaned_review")

CORPORA: dict[str, Callable[[Path], Parts]] = {
    "banking": lambda data: _nlupp(data / "nlupp/banking"),
    "hotels": lambda data: _nlupp(data / "nlupp/hotels"),
    "laptops": lambda data: by_row(read_labelled(data / "semeval16/ABSA16_Laptops_Train_SB1_v2.xml")),
    "mams": lambda data: _train_and_test(data / "mams", ".xml"),
    "goemotions": lambda data: _goemotions(data / "goemotions"),
    "fewasp": lambda data: by_row(read_labelled(data / "fewasp/FewAsp/val.json")),
    "restaurants": lambda data: _train_and_test(data / "semeval16-restaurants", ".xml"),
    "restaurants-de": lambda data: _train_and_test(data / "restaurants-de", ".txt"),
    "restaurants-zh": lambda data: _train_and_test(data / "restaurants-zh", ".txt"),
    "steam": lambda data: _train_and_test(data / "steam", ".csv", _STEAM),
}


def restricted(searched: list[Row], scored: list[Row], fewest: int) -> Parts:
    """Only the classes with `fewest` rows to search and one to score, and no sentence on both sides."""
    counts = Counter(name for _, labels in searched for name in labels)
    seen = {text.casefold() for text, _ in searched}
    scored = [row for row in scored if row[0].casefold() not in seen]
    kept = {name for _, labels in scored for name in labels if counts[name] >= fewest}
    first, second = (
        [(text, [name for name in labels if name in kept]) for text, labels in rows]
        for rows in (searched, scored)
    )
    return first, second


def few_rows(rows: list[Row], per_class: int) -> list[Row]:
    """`per_class` rows drawn for each class. A row keeps all of its labels, so some classes get more."""
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    chosen: dict[str, list[str]] = {}
    for name in sorted({name for _, labels in rows for name in labels}):
        chosen.update([row for row in shuffled if name in row[1] and row[0] not in chosen][:per_class])
    return list(chosen.items())


def write_rows(rows: Rows, path: Path) -> Path:
    path.write_text("".join(json.dumps(example) + "\n" for example in rows.as_examples()))
    return path
