"""Which validation score picks the better checkpoint, from finished searches' validation rows alone.

    python -m benchmarks.own_classes.objective SEARCH_DIR...

One half of the rows calibrates and chooses, and the other half scores the choice by macro-F1.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open

from vhaf.metrics.answers import Answers
from vhaf.prediction.calibration import Calibration, thresholds

_HALVINGS = 20


def _chosen(folder: Path) -> np.ndarray:
    """The macro-F1 of what AUC, average precision and F1 choose, and the mean of all checkpoints."""
    evidence = []
    for path in sorted(folder.glob("trials/*/checkpoint-*")):
        with safe_open(path, "np") as file:
            evidence.append(file.get_tensor("left_out/evidence_RN2"))
            labels_RN, counts_N = file.get_tensor("left_out/labels_RN"), file.get_tensor("seen/counts_N")
    found = []
    for seed in range(_HALVINGS):
        first, second = np.array_split(np.random.default_rng(seed).permutation(len(labels_RN)), 2)
        rows = []
        for each in evidence:
            scores_RN = Calibration.fit(each[first], labels_RN[first], counts_N)(each)
            chosen_RN = scores_RN >= thresholds(scores_RN[first])
            on_first, on_second = (
                Answers(scores_RN[at], chosen_RN[at], labels_RN[at]) for at in (first, second)
            )
            rows.append([each.mean for each in (*on_first.ranking(), on_first.macro_f1, on_second.macro_f1)])
        table = np.array(rows)
        found.append([*table[table[:, :3].argmax(0), 3], table[:, 3].mean()])
    return 100 * np.mean(found, 0)


if __name__ == "__main__":
    results = {name: _chosen(Path(name)) for name in sys.argv[1:]}
    print("by AUC, by AP, by F1, at random")
    for name, row in (results | {"mean": np.mean(list(results.values()), 0)}).items():
        print(*(f"{value:6.2f}" for value in row), name)
