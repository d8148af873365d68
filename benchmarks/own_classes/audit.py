"""How many planted mistakes stand in the first rows of `vhaf audit`, and of cleanlab's ranking.

    python -m benchmarks.own_classes.audit DATA --out DIR [--corpora A B] [--draws 30] [--uniform]

Needs `pip install cleanlab`. Each corpus trains one `vhaf train own` on rows with mistakes, kept in DIR.
A row's evidence does not depend on its own labels, so further draws of mistakes only calibrate it anew.
"""

import argparse
import json
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from cleanlab import multilabel_classification as multilabel
from cleanlab import rank

from vhaf.data.audit_sheets import judgement_of
from vhaf.data.cells import folded
from vhaf.data.episodes import EpisodeShape
from vhaf.data.polarity import POLARITIES
from vhaf.data.readers import read_rows
from vhaf.data.rows import Rows
from vhaf.metrics.doubts import doubts_about, probabilities
from vhaf.models.config import MINILM
from vhaf.prediction.from_training import Fitted
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.model_folder import read_fitted
from vhaf.training.leaving_out import folds_to_train, with_all_left_out

from .corpora import CORPORA
from .ours import command

ROWS, WRONG, READ = 300, 24, 30
KINDS = ("wrong", "missing", "extra", "polarity")
_FIRST_SEED = 101  # the ranking was chosen on hotels and laptops, with the seeds 1 to 30
_WITH_POLARITY = {
    "mams": "mams/train.xml",
    "restaurants": "semeval16-restaurants/train.xml",
    "laptops": "semeval16/ABSA16_Laptops_Train_SB1_v2.xml",
}


def drawn(corpus: str, data: Path) -> Rows:
    if corpus in _WITH_POLARITY:
        rows = read_rows(data / _WITH_POLARITY[corpus])
    else:
        labelled = CORPORA[corpus](data)[0]
        rows = Rows.of(labelled, sorted({name for _, labels in labelled for name in labels}))
    rows = rows.where(np.isin(np.arange(len(rows)), np.unique(rows.twins_R, return_index=True)[1]))
    rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < ROWS)
    return rows.of_classes(rows.present)


def planted(rows: Rows, seed: int, uniform: bool = False) -> tuple[Rows, np.ndarray]:
    """With each row's kind of mistake, or -1. The kinds take turns.

    A false class is drawn as often as the class occurs, unless all are `uniform`ly likely.
    """
    generator, kind_R = np.random.default_rng(seed), np.full(len(rows), -1)
    labels_RN, polarity_RN = rows.labels_RN.copy(), rows.polarity_RN.copy()
    for kind in np.arange(WRONG) % (len(KINDS) - (not rows.polarities)):
        has_RN = polarity_RN >= 0 if KINDS[kind] == "polarity" else labels_RN
        row = generator.choice(np.flatnonzero((kind_R < 0) & (has_RN.any(1) | (KINDS[kind] == "extra"))))
        own = generator.choice(np.flatnonzero(has_RN[row])) if has_RN[row].any() else None
        weights_N = (1 if uniform else rows.labels_RN.sum(0)) * ~labels_RN[row]
        other, kind_R[row] = generator.choice(len(weights_N), p=weights_N / weights_N.sum()), kind
        if KINDS[kind] == "polarity":
            polarity_RN[row, own] = (polarity_RN[row, own] + generator.integers(1, 3)) % 3
        if KINDS[kind] in ("wrong", "extra"):
            usual = generator.choice(rows.polarity_RN[rows.labels_RN])
            labels_RN[row, other] = True
            polarity_RN[row, other] = usual if own is None else polarity_RN[row, own]
        if KINDS[kind] in ("wrong", "missing"):
            labels_RN[row, own], polarity_RN[row, own] = False, -1
    polarities = {
        text: {folded(rows.classes[n]): POLARITIES[own_N[n]] for n in np.flatnonzero(own_N >= 0)}
        for text, own_N in zip(rows.texts, polarity_RN, strict=True)
    }
    return replace(rows, labels_RN=labels_RN, polarities=polarities if rows.polarities else {}), kind_R


def trained(rows: Rows, folder: Path) -> None:
    def labels(row: int) -> list[str]:
        return ["#".join(filter(None, each)) for each in judgement_of(rows, row).items()] or ["none"]

    if not folder.exists():
        lines = (json.dumps({"text": text, "labels": labels(row)}) for row, text in enumerate(rows.texts))
        (data := folder.with_suffix(".jsonl")).write_text("\n".join(lines))
        flags = f"--data={data}", f"--out={folder}", f"--set=encoder={MINILM}"
        command("train", "own", *flags, log=folder.with_suffix(".log"))


def cleanlab_orders(
    rows: Rows, scores_RN: np.ndarray, polarity_RN3: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Its default comes first. It has no task with polarities, so those are given to it in two ways."""
    listed = [np.flatnonzero(own_N).tolist() for own_N in rows.labels_RN]
    quality = {"default": multilabel.get_label_quality_scores(listed, scores_RN)}
    for name, aggregator in (
        ("softmin", {"method": "softmin"}),
        ("worst class", {"method": "exponential_moving_average", "alpha": 1.0}),
    ):
        quality[name] = multilabel.get_label_quality_scores(listed, scores_RN, aggregator_kwargs=aggregator)
    with warnings.catch_warnings(action="ignore"):  # of classes with few rows
        quality["issues first"] = quality["default"] - multilabel.filter.find_label_issues(
            listed, scores_RN, n_jobs=1
        )
    if polarity_RN3 is not None:
        has_RN, of_polarity_RN = rows.polarity_RN >= 0, np.ones(scores_RN.shape)
        of_polarity_RN[has_RN] = rank.get_label_quality_scores(
            rows.polarity_RN[has_RN].astype(int), polarity_RN3[has_RN]
        )
        quality |= {
            f"{name}, or polarity": np.minimum(own_R, of_polarity_RN.min(1))
            for name, own_R in quality.items()
        }
        said_RN = np.where(has_RN, rows.polarity_RN, polarity_RN3.argmax(-1))
        pairs = [[3 * n + int(said_RN[row, n]) for n in own] for row, own in enumerate(listed)]
        quality["pairs"] = multilabel.get_label_quality_scores(
            pairs, (scores_RN[..., None] * polarity_RN3).reshape(len(rows), -1)
        )
    return {name: np.argsort(own_R, kind="stable") for name, own_R in quality.items()}


def _found(true: Rows, fitted: Fitted, rows: Rows, kind_R: np.ndarray) -> dict[str, float]:
    """The mistakes among the first rows, and for each kind the share that was found."""
    polarity_RN = None if fitted.left_out.polarity_RN is None else rows.polarity_RN
    left_out = replace(fitted.left_out, labels_RN=rows.labels_RN, polarity_RN=polarity_RN)
    judged = probabilities(Fitted.calibrated({}, fitted.summary, rows, left_out))
    doubts = {rows.texts.index(each.text): each for each in doubts_about(rows, *judged)}
    hits = [row for row in list(doubts)[:READ] if kind_R[row] >= 0]
    return {
        "audit": len(hits),
        **{kind: (kind_R[hits] == at).sum() / max((kind_R == at).sum(), 1) for at, kind in enumerate(KINDS)},
        "proposals": np.mean([doubts[row].proposed == judgement_of(true, row) for row in hits]),
        "listed": len(doubts),
        "listed mistakes": (kind_R[list(doubts)] >= 0).sum(),
        **{
            f"cleanlab {name}": (kind_R[order[:READ]] >= 0).sum()
            for name, order in cleanlab_orders(rows, *judged).items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--corpora", nargs="+", choices=CORPORA, default=["banking", "hotels", "restaurants", "mams"]
    )
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--uniform", action="store_true", help="draw false classes uniformly")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for corpus in options.corpora:
        true, folder = drawn(corpus, options.data), options.out / corpus
        rows, kind_R = planted(true, 0)
        trained(rows, folder)
        classes, fitted = read_manifest(folder).provenance.classes["train"], read_fitted(folder)
        assert not folds_to_train(fitted, rows)
        true, rows, draws = true.of_classes(classes), rows.of_classes(classes), defaultdict(list)
        fitted = with_all_left_out(folder, fitted, rows, EpisodeShape(), 0)
        for seed in range(_FIRST_SEED, _FIRST_SEED + options.draws):
            for name, value in _found(true, fitted, *planted(true, seed, options.uniform)).items():
                draws[name].append(value)
        print(f"{corpus}, {len(classes)} classes: as trained, and the mean ± deviation of further draws")
        for name, value in _found(true, fitted, rows, kind_R).items():
            print(
                f"  {name:36}{value:7.2f}{np.mean(draws[name]):8.2f} ± {np.std(draws[name]):.2f}", flush=True
            )


if __name__ == "__main__":
    main()
