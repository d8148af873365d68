"""Batches a second of the study `own`, with several trials on one GPU, beside a plain PyTorch loop.

    python benchmarks/card_sharing.py [--encoder NAME] [--data FILE] [--trials 1 4 8] [--cpu] [--json]

Each trial is a process with one thread, as in a search. The plain loop has the card to itself, and trains
transformers' own classifier on the same batches, padded to their longest row, under autocast, with AdamW.
`busy` is the share of time in which any kernel ran, as nvidia-smi samples it.
"""

import argparse
import json
import multiprocessing
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from itertools import count
from statistics import fmean
from typing import Any

import torch
import transformers
from batch_cost import add_inputs, row_training

from vhaf.compute.hardware import Hardware
from vhaf.errors import VhafError
from vhaf.models.detector import Detector
from vhaf.training.batches import RowBatches
from vhaf.training.trainer import MAX_GRADIENT_NORM, Trainer

_SAMPLING_SECONDS = 1.0  # nvidia-smi reports on as much as the last second
_loops: dict[str, Callable[[], int]] = {}  # of this process; each trains a little, and says how many batches


def _plain_loop(detector: Detector, batches: RowBatches) -> Callable[[int], None]:
    config, folder = detector.config, detector.encoder.pretrained.source.folder
    device, dtype = detector.hardware.device, detector.hardware.dtype
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=batches.batch(0).labels_IN.shape[1], problem_type="multi_label_classification"
    )
    model.to(device).train().base_model.embeddings.requires_grad_(False)  # as ours are frozen
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser, numbers = torch.optim.AdamW(weights, config.lr), count()
    scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)

    def train(stretch: int) -> None:
        for _ in range(stretch):
            batch = batches.batch(next(numbers))
            texts = [config.prefix + " ".join(units) for units in batch.rows]
            inputs = tokenizer(
                texts, padding=True, truncation=True, max_length=config.max_tokens, return_tensors="pt"
            )
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                loss = model(
                    **inputs.to(device), labels=torch.tensor(batch.labels_IN).float().to(device)
                ).loss
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
        loss.item()  # waits for the GPU, as a trial does after each stretch

    return train


def _start(options: argparse.Namespace, loop: str) -> str | None:
    """Returns the card's id."""
    torch.set_num_threads(1)
    hardware = Hardware.detect(allow_gpu=False) if options.cpu else Hardware.granted_gpu()
    detector, batches = row_training(options, hardware)
    train = _plain_loop(detector, batches) if loop == "plain" else Trainer(detector, batches).train
    stretch = 10 if hardware.is_gpu else 1

    def train_a_little() -> int:
        train(stretch)
        return stretch

    _loops[loop] = train_a_little
    train_a_little()
    return f"GPU-{torch.cuda.get_device_properties().uuid}" if hardware.is_gpu else None


def _batches_a_second(loop: str, seconds: float) -> float:
    started, batches = time.perf_counter(), 0
    while (passed := time.perf_counter() - started) < seconds or not batches:
        batches += _loops[loop]()
    return batches / passed


def busy_share(card: str) -> float | None:
    """None where the driver does not tell, as for a slice of a card."""
    query = ["nvidia-smi", f"--id={card}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    try:
        return float(subprocess.run(query, capture_output=True, text=True, timeout=5).stdout) / 100
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def _together(
    workers: Sequence[ProcessPoolExecutor], loop: str, seconds: float, card: str | None
) -> dict[str, Any]:
    running, samples = [worker.submit(_batches_a_second, loop, seconds) for worker in workers], []
    while not wait(running, _SAMPLING_SECONDS, "FIRST_COMPLETED").done:
        if card and (share := busy_share(card)) is not None:
            samples.append(share)
    return {
        "batches_a_second": sum(each.result() for each in running),
        "busy": fmean(samples) if samples else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_inputs(parser)
    parser.add_argument("--trials", type=int, nargs="+", help="by default 1, 4 and 8, or 1 and 2 on the CPU")
    parser.add_argument("--seconds", type=float, default=8, help="for each row of the table")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    trials = options.trials or ([1, 2] if options.cpu else [1, 4, 8])
    workers = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(max(trials))]
    try:
        starts = [worker.submit(_start, options, "trial") for worker in workers]
        card, *_ = (each.result() for each in [*starts, workers[0].submit(_start, options, "plain")])
    except VhafError as error:
        parser.error(str(error))
    rows = {"plain loop": ("plain", 1)} | {f"{n} trial{'s' * (n > 1)}": ("trial", n) for n in trials}
    figures = {}
    if not options.json:
        print(f"{'':12}batches a second  against plain  busy")
    for name, (loop, number) in rows.items():
        figures[name] = found = _together(workers[:number], loop, options.seconds, card)
        found["against_plain"] = found["batches_a_second"] / figures["plain loop"]["batches_a_second"]
        if not options.json:
            busy = "-" if found["busy"] is None else f"{found['busy']:.0%}"
            print(
                f"{name:12}{found['batches_a_second']:16.1f}{found['against_plain']:14.2f}×{busy:>6}",
                flush=True,
            )
    if options.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
