"""What a training batch of the study `own` costs the host, here and in another checkout.

    git worktree add /tmp/before COMMIT
    python benchmarks/batch_cost.py [--against /tmp/before] [--data FILE] [--encoder NAME] [--json]

It counts operator calls on the CPU and on a simulated GPU, where it also counts copies to the device and
waits for it. Then each checkout trains in a process of its own, on one thread. They take turns, a batch at a
time, and their CPU seconds are compared, so the ratio holds on a busy machine too.
"""

import argparse
import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from simulated_gpu import META, Meter, simulated_gpu

import vhaf
from vhaf.compute.hardware import Hardware, Precision
from vhaf.compute.memory import peak_bytes
from vhaf.data.dataset import SAMPLE
from vhaf.data.readers import read_rows
from vhaf.encoder.source import resolve
from vhaf.errors import VhafError
from vhaf.models.config import OwnConfig, usual_prefix
from vhaf.models.detector import Detector
from vhaf.training.batches import RowBatches
from vhaf.training.trainer import Trainer

_COUNTED, _WARM_UP = 4, 4  # batches
_running: list[Trainer] = []  # the one of this process


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", default=SAMPLE / "train.jsonl", help="a file of labelled rows")
    parser.add_argument("--encoder", default="intfloat/e5-small-v2", help="by name or folder")


def row_training(options: argparse.Namespace, hardware: Hardware) -> tuple[Detector, RowBatches]:
    rows, encoder = read_rows(options.data), options.encoder
    config = OwnConfig.from_params(
        {"model": "class-vectors", "encoder": encoder, "prefix": usual_prefix(encoder)}
    )
    detector = Detector(config, {"encoder": resolve(encoder)}, hardware, classes=len(rows.classes))
    return detector, RowBatches(rows, config, 0, detector.encoder.reader)


def _counts(trainer: Trainer, meter: Meter) -> dict[str, float]:
    """Of a batch: the difference between two stretches leaves out what a stretch costs as such."""

    def after(batches: int) -> list[int]:
        trainer.train(batches)
        working = sum(count for operation, count in meter.calls.items() if not operation.is_view)
        return [meter.calls.total(), working, meter.copies, meter.waits]

    stretches = zip(after(1), after(1), after(1 + _COUNTED), strict=True)
    each = [(third - 2 * second + first) / _COUNTED for first, second, third in stretches]
    return dict(zip(("calls", "calls but views", "copies", "waits"), each, strict=True))


def _count(options: argparse.Namespace) -> dict[str, float]:
    with simulated_gpu() as meter:
        found = {
            f"GPU: {name}": count
            for name, count in _counts(Trainer(*row_training(options, META)), meter).items()
        }
    trainer = Trainer(*row_training(options, Hardware.detect(allow_gpu=False)))
    with Meter() as meter:
        return found | {f"CPU: {name}": n for name, n in _counts(trainer, meter).items() if "calls" in name}


def _start(options: argparse.Namespace, precision: Precision) -> None:
    torch.set_num_threads(1)
    _running[:] = [Trainer(*row_training(options, Hardware.detect(precision, allow_gpu=False)))]
    _running[0].train(_WARM_UP)


def _batch_seconds() -> float:
    started = time.process_time()
    _running[0].train(1)
    return time.process_time() - started


def _peak_gb() -> float:
    return peak_bytes(_running[0].detector.hardware) / 1e9


def _checkout() -> Path:
    return Path(vhaf.__file__).parents[1]


def _process_in(checkout: Path) -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with patch("sys.path", [str(checkout), *sys.path]):  # which a new process takes over
        if pool.submit(_checkout).result() != checkout:
            raise VhafError(f"{checkout} is no checkout of vhaf")
    return pool


def _measure(options: argparse.Namespace) -> dict[str, list[float]]:
    """Each figure here, and then in the other checkout."""
    sides = [_process_in(checkout.resolve()) for checkout in (_checkout(), options.against) if checkout]

    def on_each(function: Any, *arguments: Any) -> list[Any]:
        return [side.submit(function, *arguments).result() for side in sides]

    figures = {}
    for precision in options.precisions or dict.fromkeys(
        [Hardware.detect(allow_gpu=False).precision, "float32"]
    ):
        on_each(_start, options, precision)
        by_side = zip(*(on_each(_batch_seconds) for _ in range(options.batches)), strict=True)
        figures[f"CPU: ms in {precision}"] = [1000 * sum(each) / options.batches for each in by_side]
    figures["CPU: peak GB"], counts = on_each(_peak_gb), on_each(_count, options)
    return {name: [each[name] for each in counts] for name in counts[0]} | figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--against", type=Path, help="another checkout")
    add_inputs(parser)
    parser.add_argument("--precisions", nargs="+", help="by default the CPU's fastest, and float32")
    parser.add_argument("--batches", type=int, default=24, help="that are timed")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        figures = _measure(options)
    except VhafError as error:
        parser.error(str(error))
    if options.json:
        print(json.dumps(figures))
        return
    print(f"{'A batch':24}{'here':>10}" + f"{'there':>10}{'ratio':>8}" * bool(options.against))
    for name, (here, *others) in figures.items():
        beside = "".join(f"{there:10.5g}" + (f"{there / here:8.2f}" if here else "") for there in others)
        print(f"{name:24}{here:10.5g}{beside}")


if __name__ == "__main__":
    main()
