"""Times `vhaf predict` on a folder, which runs on Ray Data, for several numbers of rows and of cores.

python benchmarks/folder_prediction.py MODEL --rows 100000 1000000 --cores 1 2
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from vhaf.data.readers import read_labelled
from vhaf.data.sources import SAMPLE


def write_rows(path: Path, count: int) -> None:
    """Numbered, since a batch scores equal texts once."""
    texts = islice(cycle(text for text, _ in read_labelled(SAMPLE / "train.jsonl")), count)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *((at, f"{at} {text}") for at, text in enumerate(texts))])


def seconds(model: str, rows: int, cores: int) -> float:
    """Of the whole command, with the start of Ray."""
    with tempfile.TemporaryDirectory() as scratch:
        write_rows(Path(scratch, "rows.csv"), rows)
        command = [sys.executable, "-m", "tuning", "predict", model, scratch, "--out", f"{scratch}/out"]
        limit = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=sys.stderr, preexec_fn=limit)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000])
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    given = parser.parse_args()
    seconds(given.model, 1, max(given.cores))  # prepares the classifier
    for rows in [1, *given.rows]:
        for cores in given.cores:
            taken = round(seconds(given.model, rows, cores), 1)
            print(json.dumps({"rows": rows, "cores": cores, "seconds": taken}), flush=True)


if __name__ == "__main__":
    main()
