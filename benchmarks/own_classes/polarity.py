"""Pair F1 of a model with polarity, beside the two obvious ways to get it without.

    python -m benchmarks.own_classes.polarity DATA --out DIR [--corpora A B] [--rows 300 0] [--set KEY=VALUE]

Each model is one `vhaf train own`. 0 rows are all of them. Models are kept in DIR.
"""

import argparse
import json
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from transformers import pipeline

import vhaf
from vhaf.data.cells import folded
from vhaf.data.polarity import POLARITIES
from vhaf.data.readers import read_rows
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.models.config import MINILM
from vhaf.prediction.classifier import Classifier

from .ours import command

_FILES = {
    "mams": ("mams/train.xml", "mams/test.xml"),
    "restaurants": ("semeval16-restaurants/train.xml", "semeval16-restaurants/test.xml"),
    "laptops": ("semeval16/ABSA16_Laptops_Train_SB1_v2.xml", "semeval16-laptops-test/test.xml"),
}
_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_ONE_RUN = ["--set=folds=1", "--set=max_steps=1", "--set=test_share=0.02"]


def _trained(rows: Rows, joint: str | None, folder: Path, flags: list[str]) -> Classifier:
    """Each label is written with `joint` and its polarity. Any joint but # makes the pair a class."""

    def labels(row: int) -> list[str]:
        own = [(rows.classes[n], rows.polarity_RN[row, n]) for n in np.flatnonzero(rows.labels_RN[row])]
        judged = [f"{name}{joint}{POLARITIES[kind]}" for name, kind in own if joint and kind >= 0]
        return judged + [name for name, kind in own if not joint or (kind < 0 and joint == "#")]

    if not folder.exists():
        lines = (json.dumps({"text": text, "labels": labels(row)}) for row, text in enumerate(rows.texts))
        (data := folder.with_suffix(".jsonl")).write_text("\n".join(lines))
        command(
            "train",
            "own",
            f"--data={data}",
            f"--out={folder}",
            f"--set=encoder={MINILM}",
            *_ONE_RUN,
            *flags,
            log=folder.with_suffix(".log"),
        )
    return vhaf.load(folder).classifier()


def _as_classes(classifier: Classifier, scored: Rows) -> Answers:
    """An aspect gets the polarity of its highest label."""
    chosen_RN, said_RN = np.zeros_like(scored.labels_RN), np.zeros_like(scored.polarity_RN)
    columns = list(map(folded, scored.classes))
    for row, found in enumerate(classifier.predict(scored.texts)):
        for name, _, kind in (label.rpartition(" ") for label in reversed(found.labels)):
            at = row, columns.index(folded(name))
            chosen_RN[at], said_RN[at] = True, POLARITIES.index(kind)
    return Answers(chosen_RN, chosen_RN, scored.labels_RN, scored.polarity_RN, said_RN)


def _sentiments(scored: Rows, path: Path) -> np.ndarray:
    if not path.exists():
        found = pipeline("text-classification", _SENTIMENT, device="cpu")(scored.texts, truncation=True)
        np.save(path, [POLARITIES.index(each["label"].lower()) for each in found])
    return np.broadcast_to(np.load(path)[:, None], scored.labels_RN.shape)


def _speed_ratio(one: Classifier, other: Classifier, texts: list[str]) -> float:
    def seconds(classifier: Classifier) -> float:
        started = time.process_time()
        list(classifier.predict(texts))
        return time.process_time() - started

    return float(np.median([seconds(other) / seconds(one) for _ in range(9)]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=_FILES, default=list(_FILES))
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 0])
    parser.add_argument("--set", action="append", default=[], help="for every model")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    flags = [f"--set={each}" for each in options.set]
    print("| Corpus, rows | Pair F1 | As classes | With SST-2 | Accuracy | Aspect F1 | Without | Speed |")
    for count, corpus in product(options.rows, options.corpora):
        rows, scored = (read_rows(options.data / name) for name in _FILES[corpus])
        scored = scored.where(~np.isin(scored.keys_R, rows.keys_R)).of_classes(
            sorted({*rows.classes, *scored.classes})
        )
        rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < (count or len(rows)))
        ours, plain, paired = (
            _trained(rows, joint, options.out / f"{corpus}-{count}-{name}", flags)
            for name, joint in (("polarity", "#"), ("plain", None), ("pairs", " "))
        )
        with_it, without = answers_of(ours, scored), answers_of(plain, scored)
        whole = replace(
            without,
            polarity_RN=scored.polarity_RN,
            said_RN=_sentiments(scored, options.out / f"{corpus}.npy"),
        )
        figures = [
            each.polarity_figures("")["pair_f1"] for each in (with_it, _as_classes(paired, scored), whole)
        ]
        figures += [
            with_it.polarity_figures("")["polarity_accuracy"],
            with_it.micro_f1.mean,
            without.micro_f1.mean,
        ]
        one, other = (
            vhaf.load(options.out / f"{corpus}-{count}-{name}", exact=True).classifier()
            for name in ("polarity", "plain")
        )
        figures.append(_speed_ratio(one, other, scored.texts[:64]))
        print(f"| {corpus}, {len(rows):,} |", *(f"{100 * each:.1f} |" for each in figures), flush=True)


if __name__ == "__main__":
    main()
