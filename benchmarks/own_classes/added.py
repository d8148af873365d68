"""What fitting costs classes that are added later with `--support`.

    python -m benchmarks.own_classes.added DATA [CORPUS...]

A model is fitted to two thirds of a corpus's classes. The others are then added, from 5 rows each.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

import vhaf
from vhaf.data.rows import Rows
from vhaf.metrics.answers import answers_of

from .corpora import CORPORA, few_rows, restricted, write_rows
from .peers import untrained

_FITTED_ROWS, _SHOTS, _MOST_SCORED = 8, 5, 1000


def _measure(data: Path, corpus: str, scratch: Path) -> list[float]:
    searched, scored = restricted(*CORPORA[corpus](data), _FITTED_ROWS)
    classes = sorted({name for _, labels in searched for name in labels})
    added = classes[::3]

    def only(names: list[str]) -> list[tuple[str, list[str]]]:
        return [(text, [name for name in labels if name in names]) for text, labels in searched]

    fitted = [name for name in classes if name not in added]
    file = write_rows(Rows.of(few_rows(only(fitted), _FITTED_ROWS), fitted), scratch / "rows.jsonl")
    command = ["train", "own", f"--data={file}", f"--out={scratch / 'model'}", "--set=folds=1"]
    subprocess.run([sys.executable, "-m", "tuning", *command], check=True, capture_output=True)
    support, rows = Rows.of(few_rows(only(added), _SHOTS), added), Rows.of(scored[:_MOST_SCORED], added)
    classifier = vhaf.load(scratch / "model").with_support(support.as_examples())
    answers = untrained(support, rows.texts), answers_of(classifier, rows).chosen_RN
    return [100 * f1_score(rows.labels_RN, chosen, average="macro", zero_division=0) for chosen in answers]


if __name__ == "__main__":
    results = []
    print("untrained, fitted")
    for name in sys.argv[2:] or CORPORA:
        with tempfile.TemporaryDirectory() as folder:
            results.append(_measure(Path(sys.argv[1]), name, Path(folder)))
        print(np.round(results[-1], 1), name, flush=True)
    print(np.mean(results, 0).round(1), "mean")
