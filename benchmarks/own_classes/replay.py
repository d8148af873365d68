"""Ways to choose a winner, replayed on the trials that `record` has kept.

    python -m benchmarks.own_classes.replay DIR [--validation 240] [--draws 10] [--trials A B]

In each draw, some left-out rows calibrate and choose, and the others give the macro-F1 of the choice.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from tuning.selection import Candidate, RowPredictions, select
from vhaf.metrics.answers import Answers, average_precision
from vhaf.prediction.calibration import Calibration, thresholds
from vhaf.prediction.from_training import LeftOut

_ROUNDS = 5  # of greedy selection


def _greedy(scores: dict[str, np.ndarray], labels_RN: np.ndarray) -> Counter[str]:
    """Ensemble selection with replacement (Caruana et al., 2004), up to its best round."""

    def merit(members: list[str]) -> float:
        return average_precision(np.mean([scores[name] for name in members], 0), labels_RN)

    members: list[str] = []
    for _ in range(_ROUNDS):
        members = max(([*members, name] for name in scores), key=merit)
    return Counter(max((members[:count] for count in range(1, _ROUNDS + 1)), key=merit))


def _draw(
    trials: dict[str, dict[str, np.ndarray]], length: int, validation: int, seed: int
) -> dict[str, float]:
    names, labels_RN, counts_N = (
        list(trials),
        *(next(iter(trials.values()))[key] for key in ("labels_RN", "counts_N")),
    )
    seen_V, fresh_F = np.split(np.random.default_rng(seed).permutation(len(labels_RN)), [validation])
    evidence = {name: trial["evidence_LRN2"][length] for name, trial in trials.items()}
    scores = {
        name: Calibration.fit(own[seen_V], labels_RN[seen_V], counts_N)(own) for name, own in evidence.items()
    }

    def f1(members: Counter[str]) -> float:
        mean_RN = np.average([scores[name] for name in members], 0, list(members.values()))
        answers = Answers.at(mean_RN[fresh_F], thresholds(mean_RN[seen_V]), labels_RN[fresh_F])
        return 100 * answers.f1_N[answers.counts_N > 0].mean()

    seen = {name: own[seen_V] for name, own in scores.items()}
    left_out = (LeftOut(seen_V, labels_RN[seen_V], own[seen_V]) for own in evidence.values())
    chosen = names[select([Candidate(RowPredictions(each, counts_N)) for each in left_out], "ap")]
    alone = {name: f1(Counter([name])) for name in names}
    return alone | {
        "select": alone[chosen],
        "highest AP": alone[max(names, key=lambda name: average_precision(seen[name], labels_RN[seen_V]))],
        "mean of the first two": f1(Counter(names[:2])),
        "greedy ensemble": f1(_greedy(seen, labels_RN[seen_V])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validation", type=int, default=240, help="rows; a search on 300 has 240")
    parser.add_argument("--length", type=int, default=0, help="which of the recorded lengths, from 0")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--trials", nargs="+", required=True, help="the most trusted first")
    options = parser.parse_args()
    table = defaultdict[str, list[float]](list)
    corpora = sorted(
        path.name.partition(".")[0] for path in options.folder.glob(f"*.{options.trials[-1]}.npz")
    )
    for corpus in corpora:
        trials = {name: dict(np.load(options.folder / f"{corpus}.{name}.npz")) for name in options.trials}
        draws = [_draw(trials, options.length, options.validation, seed) for seed in range(options.draws)]
        for way in draws[0]:
            table[way].append(float(np.mean([each[way] for each in draws])))
    print("| Way |", " | ".join(corpora), "| Mean |")
    for way, row in table.items():
        print(f"| {way} |", " | ".join(f"{each:.1f}" for each in [*row, np.mean(row)]), "|")


if __name__ == "__main__":
    main()
