"""Speed and peak memory of `vhaf predict --json`, with 20 classes of 5 examples, in a fresh process.

python benchmarks/prediction.py MODEL DATA [--sentences 10000 100000]

DATA has at least 20 classes, as FewAsp's test.json does. Its sentences are repeated to make up the number.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from vhaf.data.readers import read_labelled

CLASSES = 20
SHOTS = 5


def write_support(path: Path, rows: list[tuple[str, list[str]]]) -> None:
    classes = sorted({name for _, labels in rows for name in labels})[:CLASSES]
    if len(classes) < CLASSES:
        sys.exit(f"the data has {len(classes)} classes, and {CLASSES} are needed")
    with path.open("w") as file:
        for name in classes:
            for text in islice((text for text, labels in rows if name in labels), SHOTS):
                print(json.dumps({"text": text, "labels": [name]}), file=file)


def write_input(path: Path, texts: list[str], count: int) -> None:
    """Numbered, so that no cache can hide time or memory behind a repeated sentence."""
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            print(*text.split(), number // len(texts), file=file)


def run(model: str, support: Path, source: Path, count: int) -> tuple[float, float, float]:
    """Seconds to the first result and in all, and the peak memory in MB."""
    command = [
        sys.executable,
        "-m",
        "tuning",
        "predict",
        model,
        "--support",
        str(support),
        str(source),
        "--json",
    ]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        lines = int(bool(process.stdout.readline()))
        first = time.perf_counter() - started
        lines += sum(1 for _ in process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status or lines != count:
        sys.exit(
            f"vhaf predict gave {lines:,} of {count:,} rows, and status {os.waitstatus_to_exitcode(status)}"
        )
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return first, time.perf_counter() - started, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--sentences", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    rows = read_labelled(arguments.data)
    print("| Sentences | First result, s | In all, s | Sentences/s, start-up included | Peak memory, MB |")
    print("|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        support, source = Path(folder, "support.jsonl"), Path(folder, "input.txt")
        write_support(support, rows)
        for count in arguments.sentences:
            write_input(source, [text for text, _ in rows], count)
            first, seconds, peak = run(arguments.model, support, source, count)
            print(
                f"| {count:,} | {first:.1f} | {seconds:.1f} | {count / seconds:.0f} | {peak:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
