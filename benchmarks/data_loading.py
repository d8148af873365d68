"""Time and peak memory of `Dataset.load` and its fingerprint, each in a fresh process, on generated data.

python benchmarks/data_loading.py [--sentences 100000 1000000] [--formats csv jsonl …]
"""

import argparse
import csv
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

CLASSES = [f"aspect_{number}" for number in range(40)]

Rows = Iterator[tuple[str, list[str]]]


def generate(count: int) -> Rows:
    """Distinct sentences of about 20 words and 125 characters, with one to three labels."""
    generator = random.Random(0)
    words = ["".join(generator.choices("etaoinshrdlué", k=generator.randint(2, 8))) for _ in range(20_000)]
    for number in range(count):
        text = " ".join(generator.choices(words, k=generator.randint(8, 30)))
        yield f"{text}, {number}.", generator.sample(CLASSES, generator.choice([1, 1, 2, 3]))


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "labels"])
        writer.writerows((text, ";".join(labels)) for text, labels in rows)


def write_marks(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", *CLASSES])
        writer.writerows([text, *("01"[name in labels] for name in CLASSES)] for text, labels in rows)


def write_jsonl(path: Path, rows: Rows) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps({"text": text, "labels": labels}) + "\n" for text, labels in rows)


def write_json(path: Path, rows: Rows) -> None:
    path.write_text(json.dumps([{"text": text, "labels": labels} for text, labels in rows]))


def write_parquet(path: Path, rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names=["text", "labels"]), path)


def write_excel(path: Path, rows: Rows) -> None:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(["text", "labels"])
    for text, labels in rows:
        sheet.append([text, ";".join(labels)])
    workbook.save(path)


def write_xml(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("<sentences>\n")
        for text, labels in rows:
            opinions = "".join(f'<Opinion category="{name}"/>' for name in labels)
            file.write(f"<sentence><text>{text}</text><Opinions>{opinions}</Opinions></sentence>\n")
        file.write("</sentences>\n")


FORMATS = {
    "csv": write_csv,
    "marks.csv": write_marks,
    "jsonl": write_jsonl,
    "json": write_json,
    "parquet": write_parquet,
    "xlsx": write_excel,
    "xml": write_xml,
}


def write(name: str, path: Path, count: int) -> None:
    FORMATS[name](path, generate(count))


def load(path: Path, count: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and the process's peak memory in MB."""
    from vhaf.data.dataset import Dataset
    from vhaf.data.episodes import EpisodeShape

    started, cpu_started = time.perf_counter(), time.process_time()
    dataset = Dataset.load(path, EpisodeShape())
    dataset.fingerprint()
    assert sum(map(len, dataset.splits().values())) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, time.process_time() - cpu_started, peak / 1e6


def in_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    arguments = parser.parse_args()
    print("| Format | Sentences | File, MB | Seconds | CPU seconds | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in arguments.formats:
        for count in arguments.sentences:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"data.{name}")
                in_fresh_process(write, name, path, count)
                seconds, cpu, peak = in_fresh_process(load, path, count)
                size = path.stat().st_size / 1e6
                print(
                    f"| {name} | {count:,} | {size:.0f} | {seconds:.1f} | {cpu:.1f} | {peak:,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
