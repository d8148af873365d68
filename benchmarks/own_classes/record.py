"""Trains single trials and keeps what they say about left-out rows, for `replay` to choose among.

    python -m benchmarks.own_classes.record DATA --out DIR [--corpora A B] [--trials A B] [--rows 160]

Only the rows that a search would be given are used, so the benchmark's scored rows choose nothing.
"""

import argparse
import math
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import EpisodeShape
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.models.config import MINILM, OwnConfig, usual_prefix
from vhaf.models.detector import Detector
from vhaf.training.own_classes import evidence_of, start

from .corpora import CORPORA, restricted

E5, MULTILINGUAL = "intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LEFT_OUT, _BATCHES_PER_ROOT = 700, 12
_VARIED = {"m": 2, "joining": 0.3, "head_lr": 6e-3, "gamma": 1, "alpha": 0.6, "d3": 128}

TRIALS: dict[str, dict[str, Any]] = {
    "minilm": {"encoder": MINILM},
    "e5": {"encoder": E5},
    "minilm-untrained": OwnConfig.untrained_params(MINILM, 6, 128),
    "e5-untrained": OwnConfig.untrained_params(E5, 12, 128),
    "minilm-varied": {"encoder": MINILM, "lr": 2e-4, **_VARIED},
    "e5-fast": {"encoder": E5, "lr": 2e-4},
    "minilm-l12": {"encoder": "sentence-transformers/all-MiniLM-L12-v2"},
    "e5-base": {"encoder": "intfloat/e5-base-v2", "lr": 5e-5},
    "multilingual": {"encoder": MULTILINGUAL},
    "multilingual-mpnet": {"encoder": MULTILINGUAL.replace("MiniLM-L12", "mpnet-base"), "lr": 5e-5},
}


def _rows(data: Path, corpus: str, count: int) -> tuple[Rows, Rows]:
    searched, _ = restricted(*CORPORA[corpus](data), 8)
    shuffled = [searched[at] for at in np.random.default_rng(1).permutation(len(searched))]
    classes = sorted({name for _, labels in shuffled[:count] for name in labels})
    kept = [(text, [name for name in labels if name in classes]) for text, labels in shuffled]
    return Rows.of(kept[:count], classes), Rows.of(kept[count : count + _LEFT_OUT], classes)


def _record(params: dict[str, Any], rows: Rows, left_out: Rows, lengths: list[float]) -> dict[str, Any]:
    """The evidence after each of the `lengths`, which are shares of the usual one."""
    name = params["encoder"]
    config = OwnConfig.from_params({"model": "class-vectors", "prefix": usual_prefix(name), **params})
    detector = Detector(config, {"encoder": resolve(name)}, Hardware.detect(), classes=len(rows.classes))
    usual = _BATCHES_PER_ROOT * math.sqrt(len(rows)) * bool(config.averaging)
    trainer, summary = start(detector, rows, EpisodeShape(), None)
    evidence, training, predicting = [], 0.0, 0.0
    for share in lengths:
        started = time.process_time()
        trainer.train(round(share * usual) - trainer.episodes)
        training += (trained := time.process_time()) - started
        with trainer.averaged():
            evidence.append(evidence_of(detector, summary, left_out.texts))
        predicting = time.process_time() - trained
    return {
        "evidence_LRN2": np.stack(evidence),
        "lengths_L": lengths,
        "labels_RN": left_out.labels_RN,
        "counts_N": rows.labels_RN.sum(0),
        "training_seconds": training,
        "predicting_seconds": predicting,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, required=True)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, required=True)
    parser.add_argument("--rows", type=int, default=160, help="to train on; a fold of 300 rows has 160")
    parser.add_argument("--lengths", type=float, nargs="+", default=[1.0], help="shares of a usual trial")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for trial, corpus in product(options.trials, options.corpora):
        if not (path := options.out / f"{corpus}.{trial}.npz").exists():
            rows, left_out = _rows(options.data, corpus, options.rows)
            np.savez(path, **_record(TRIALS[trial], rows, left_out, options.lengths))


if __name__ == "__main__":
    main()
