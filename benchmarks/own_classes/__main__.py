"""Macro-F1 on held-out rows, with all classes at once: a search beside no training and its peers.

    python -m benchmarks.own_classes DATA --out DIR [--corpora A B] [--rows 300 all] [--methods A B]

corpora.py names the files in DATA, and docs/measurements.md their sources.
Each cell is kept in DIR, so the same command goes on where it stopped. SetFit needs `pip install '.[peers]'`.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from vhaf.data.rows import Rows

from .corpora import CORPORA, restricted
from .ours import calibrated, search
from .peers import PEERS, auto_intent

_FEWEST_OF_A_CLASS, _FEW = 8, 300
_AUTOINTENT_PRESETS = {"autointent": "classic-light", "autointent-fine-tune": "transformers-light"}
_DEFAULT_METHODS = [*PEERS, "calibrated", "search"]
_METHODS = [*_DEFAULT_METHODS, *_AUTOINTENT_PRESETS]


def _rows(data: Path, corpus: str, amount: str) -> tuple[Rows, Rows]:
    searched, scored = restricted(*CORPORA[corpus](data), _FEWEST_OF_A_CLASS)
    if amount != "all":  # drawn at random, so a rare class may have one row, or drop out
        drawn = np.random.default_rng(0).permutation(len(searched))[:_FEW]
        searched, scored = restricted([searched[at] for at in drawn], scored, 1)
    classes = sorted({name for _, labels in searched for name in labels})
    return Rows.of(searched, classes), Rows.of(scored, classes)


def _measure(options: argparse.Namespace, corpus: str, amount: str, method: str) -> dict[str, Any]:
    searched, scored = _rows(options.data, corpus, amount)
    started, more = time.perf_counter(), dict[str, Any]()
    if method == "search":
        budget = options.few_time if amount != "all" else options.all_time
        folder = options.out / f"{corpus}-{amount}"
        chosen_QN, more = search(searched, scored, folder, ["--time", budget, *options.search_flags.split()])
    elif preset := _AUTOINTENT_PRESETS.get(method):  # with the encoder and the time of the search's winner
        ours = json.loads((options.out / f"{corpus}-{amount}-search.json").read_bytes())
        chosen_QN = auto_intent(
            searched, scored.texts, options.autointent, preset, ours["encoder"], ours["search_seconds"]
        )
    elif method == "calibrated":
        chosen_QN = calibrated(searched, scored.texts)
    else:
        chosen_QN = PEERS[method](searched, scored.texts)
    return more | {
        "macro_f1": f1_score(scored.labels_RN, chosen_QN, average="macro", zero_division=0),
        "micro_f1": f1_score(scored.labels_RN, chosen_QN, average="micro", zero_division=0),
        "seconds": time.perf_counter() - started,
        "size": f"{len(searched.classes)} classes, {len(searched):,} rows",
    }


def _print_table(cells: dict[tuple[str, str], dict[str, Any]], amount: str) -> None:
    methods = [method for method in _METHODS if any(own == method for _, own in cells)]
    print(f"\n| {amount.capitalize()} rows | {' | '.join(methods)} |\n|---|{'--:|' * len(methods)}")
    for corpus, size in {corpus: cell["size"] for (corpus, _), cell in cells.items()}.items():
        found = (cells.get((corpus, method)) for method in methods)
        print(
            f"| {corpus}: {size} | "
            + " | ".join(f"{100 * each['macro_f1']:.1f}" if each else "" for each in found)
            + " |"
        )
    for title, key, factor in ("mean", "macro_f1", 100), ("mean minutes", "seconds", 1 / 60):
        means = (
            np.mean([cell[key] for (_, own), cell in cells.items() if own == method]) for method in methods
        )
        print(f"| {title} | " + " | ".join(f"{factor * mean:.1f}" for mean in means) + " |")
    for (corpus, method), cell in cells.items():
        if method == "search":
            print(corpus, json.dumps(cell))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--rows", nargs="+", choices=[str(_FEW), "all"], default=[str(_FEW), "all"])
    parser.add_argument(
        "--methods", nargs="*", choices=_METHODS, default=_DEFAULT_METHODS, help="none only prints"
    )
    parser.add_argument("--autointent", type=Path, metavar="PYTHON", help="of the environment that has it")
    parser.add_argument("--few-time", default="10m", help=f"of a search on {_FEW} rows")
    parser.add_argument("--all-time", default="30m")
    parser.add_argument("--search-flags", default="", help="more for vhaf search")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for amount in options.rows:
        cells = {}
        for corpus, method in product(options.corpora, _METHODS):
            path = options.out / f"{corpus}-{amount}-{method}.json"
            if method in options.methods and not path.exists():
                path.write_text(json.dumps(_measure(options, corpus, amount, method)))
            if path.exists():
                cells[corpus, method] = json.loads(path.read_bytes())
        _print_table(cells, amount)


if __name__ == "__main__":
    main()
