"""How well a model of own classes finds complaints, on corpora as they are and thinned to 5% complaints.

    python -m benchmarks.own_classes.polarity DATA --out DIR [--rows 300] [--checkout OLDER] [--set KEY=VALUE]
    python -m benchmarks.own_classes.polarity DATA --out DIR --rows 0 --time 30m --corpora restaurants

Each model is one `vhaf train own`, or with --time a search. 0 rows are all of them. Models are kept in DIR.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from transformers import pipeline

import vhaf
from vhaf.data.cells import folded
from vhaf.data.polarity import MIXED, NEGATIVE, POLARITIES
from vhaf.data.readers import read_rows
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.prediction.classifier import Classifier

_FILES = {
    "restaurants": ("semeval16-restaurants/train.xml", "semeval16-restaurants/test.xml"),
    "laptops": ("semeval16/ABSA16_Laptops_Train_SB1_v2.xml", "semeval16-laptops-test/test.xml"),
    "mams": ("mams/train.xml", "mams/test.xml"),
    "german": ("restaurants-de/train.txt", "restaurants-de/test.txt"),
}
_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_THIN_SHARE, _THINNINGS = 0.05, 50  # one thinning of a test file leaves too few complaints


def thinned(polarity_RN: np.ndarray, seed: int) -> np.ndarray:
    """[R]: the rows with no complaint, and random others while complaints stay within their share."""
    complaints_R, labels_R = (polarity_RN == NEGATIVE).sum(1), (polarity_RN >= 0).sum(1)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(complaints_R))
    kept_R = complaints_R == 0
    shares = complaints_R[order].cumsum() / (labels_R[kept_R].sum() + labels_R[order].cumsum())
    kept_R[order[shares <= _THIN_SHARE]] = True
    return kept_R


def _write(rows: Rows, path: Path) -> None:
    def labels(row: int) -> list[str]:
        own = [(rows.classes[n], rows.polarity_RN[row, n]) for n in np.flatnonzero(rows.labels_RN[row])]
        return [f"{name}#{POLARITIES[kind]}" if kind >= 0 else name for name, kind in own]

    lines = (json.dumps({"text": text, "labels": labels(row)}) for row, text in enumerate(rows.texts))
    path.write_text("\n".join(lines))


def _trained(rows: Rows, folder: Path, options: argparse.Namespace) -> Classifier:
    if not folder.exists():
        _write(rows, data := folder.with_suffix(".jsonl"))
        job = ["search", f"--time={options.time}"] if options.time else ["train", "--set=test_share=0.02"]
        flags = [f"--data={data}", f"--out={folder}", *(f"--set={each}" for each in options.set)]
        with folder.with_suffix(".log").open("w") as log:
            subprocess.run(
                [sys.executable, "-m", "tuning", *job, "own", *flags],
                cwd=options.checkout,
                env=os.environ | {"PYTHONPATH": str(options.checkout)},
                stdout=log,
                stderr=log,
                check=True,
            )
    return vhaf.load(folder / "best" if options.time else folder).classifier()


def _with_true_aspects(classifier: Classifier, scored: Rows) -> Answers:
    """A class that the model lacks has no polarity."""
    kinds, said_RN = [*POLARITIES, MIXED], np.empty_like(scored.polarity_RN)
    for row, found in enumerate(classifier.predict(scored.texts, threshold=0)):
        said = {folded(name): kind for name, kind in (found.polarity or {}).items()}
        said_RN[row] = [kinds.index(said.get(folded(name), MIXED)) for name in scored.classes]
    return Answers(scored.labels_RN, scored.labels_RN, scored.labels_RN, scored.polarity_RN, said_RN)


def _sentiments(scored: Rows, path: Path) -> np.ndarray:
    if not path.exists():
        found = pipeline("text-classification", _SENTIMENT, device="cpu")(scored.texts, truncation=True)
        np.save(path, [POLARITIES.index(each["label"].lower()) for each in found])
    return np.broadcast_to(np.load(path)[:, None], scored.labels_RN.shape)


def _figures(classifier: Classifier, scored: Rows, peer_RN: np.ndarray, is_thin: bool) -> dict[str, float]:
    served, given = answers_of(classifier, scored), _with_true_aspects(classifier, scored)

    def on(kept_R: np.ndarray) -> dict[str, float]:
        def figure(answers: Answers, name: str) -> float:
            return answers.where(kept_R).polarity_figures("")[name]

        return {
            "complaint F1": figure(served, "complaint_f1"),
            "precision": figure(served, "complaint_precision"),
            "recall": figure(served, "complaint_recall"),
            "with true aspects": figure(given, "complaint_f1"),
            "with SST-2": figure(replace(served, said_RN=peer_RN), "complaint_f1"),
            "pair F1": figure(served, "pair_f1"),
            "where an aspect is": served.where(kept_R & scored.labels_RN.any(1)).polarity_figures("")[
                "pair_f1"
            ],
            "aspect F1": served.where(kept_R).micro_f1.mean,
        }

    everything = [np.ones(len(scored), bool)]
    draws = [thinned(scored.polarity_RN, seed) for seed in range(_THINNINGS)] if is_thin else everything
    found = list(map(on, draws))
    return {name: fmean(each[name] for each in found) for name in found[0]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=_FILES, default=list(_FILES))
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--time", help="search for so long; no corpus is thinned then")
    parser.add_argument("--checkout", type=Path, default=Path(), help="whose vhaf trains the models")
    parser.add_argument("--set", action="append", default=[], help="for every model")
    options = parser.parse_args()
    options.checkout, out = options.checkout.resolve(), options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for corpus in options.corpora:
        given, scored = (read_rows(options.data / name) for name in _FILES[corpus])
        classes = sorted({*given.classes, *scored.classes})
        scored = scored.where(~np.isin(scored.keys_R, given.keys_R)).of_classes(classes)
        peer_RN = _sentiments(scored, out / f"{corpus}.npy")
        for is_thin in [False] if options.time else [False, True]:
            rows = given.where(thinned(given.polarity_RN, 0)) if is_thin else given
            rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < (options.rows or len(rows)))
            name = f"{corpus}-{len(rows)}" + "-thinned" * is_thin
            found = _figures(_trained(rows, out / name, options), scored, peer_RN, is_thin)
            figures = ", ".join(f"{figure} {100 * value:.1f}" for figure, value in found.items())
            print(f"{name}, {(rows.polarity_RN == NEGATIVE).sum()} complaints: {figures}", flush=True)


if __name__ == "__main__":
    main()
