"""One epoch of the papers (800 training and 600 validation episodes): their procedure against a trial's code.

    python benchmarks/trial_speed.py (--data DIR | --random) [--json]

With --data, VHAF also runs on MiniLM, which is what CPU users train. Its figures are under `minilm`.
Each side runs in a process of its own, one after the other, on enough episodes to extrapolate from.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from plain_procedure import PlainProcedure
from random_inputs import random_corpus, save_random_bert

from tuning.studies.files import load_study
from tuning.studies.study import Resources
from tuning.tasks.episodes import trainer_for
from vhaf.compute.hardware import Hardware, Precision
from vhaf.compute.linear import linear
from vhaf.compute.memory import peak_bytes
from vhaf.data.corpus import Corpus
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import Episode, EpisodeSampler, EpisodeShape
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import resolve
from vhaf.errors import VhafError
from vhaf.models import checkpoints
from vhaf.models.config import BERT_BASE, EpisodeConfig
from vhaf.models.detector import Detector

TRAINING, VALIDATION = 800, 600
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SHAPE = EpisodeShape()
_VALIDATION_PARTS = 4


@dataclass(frozen=True)
class Task:
    config: EpisodeConfig
    train: Corpus
    val: Corpus

    def updates(self, first: int, count: int) -> list[list[Episode]]:
        sampler, size = EpisodeSampler(self.train, SHAPE, "train"), self.config.episodes_per_update
        return [[sampler.episode(n * size + i) for i in range(size)] for n in range(first, first + count)]

    def count(self, episodes: int, hardware: Hardware) -> int:
        """Updates for this many episodes. A GPU has time for more."""
        return max(
            1, episodes * (1 if hardware.device.type == "cpu" else 10) // self.config.episodes_per_update
        )


@dataclass(frozen=True)
class Epoch:
    episode_seconds: float  # of one training episode
    validation_seconds: float  # of all its episodes

    @property
    def seconds(self) -> float:
        return TRAINING * self.episode_seconds + self.validation_seconds

    def figures(self) -> dict[str, float]:
        return asdict(self) | {"epoch_seconds": self.seconds}


def _seconds(work: Callable[[], object]) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def _peak_gb() -> float:
    return peak_bytes(Hardware.detect()) / 1e9


def _plain(task: Task, careful: bool) -> dict[str, float]:
    hardware = Hardware.detect("auto" if careful else "float32")
    plain = PlainProcedure(task.config, resolve(task.config.encoder), hardware, careful=careful)
    # Padded to a fixed length, every episode costs the same, and a few are enough.
    count = task.count(8 if careful else 2, hardware)
    warm_up, *updates = task.updates(0, 1 + count)
    plain.train([warm_up[:1]])
    training = _seconds(lambda: plain.train(updates))
    scored = EpisodeSampler(task.val, SHAPE, "val").first(count * task.config.episodes_per_update)
    validation = _seconds(lambda: [plain.score(episode) for episode in scored])
    epoch = Epoch(training / len(scored), validation / len(scored) * VALIDATION)
    return epoch.figures() | {"peak_gb": _peak_gb()}


def _validation_part(corpus: Corpus) -> tuple[list[Episode], int]:
    """A share of the episodes on the same share of the sentences, so that sentences recur as often."""
    smallest = min(map(len, corpus.examples.values()))
    parts = _VALIDATION_PARTS if smallest >= 2 * _VALIDATION_PARTS * (SHAPE.shots + SHAPE.queries) else 1
    part = corpus.select(np.arange(0, len(corpus), parts), corpus.classes)
    return EpisodeSampler(part, SHAPE, "val").first(VALIDATION // parts), parts


def _texts(episodes: list[Episode]) -> list[str]:
    return list({text: 0 for episode in episodes for text in (*episode.support.texts, *episode.queries)})


def _matmul_rate(hardware: Hardware) -> float:
    """The best FLOP/s at the shape of a feed-forward layer."""
    rows = 2048 if hardware.device.type == "cpu" else 32_768
    left, right = (torch.randn(n, 768, device=hardware.device, dtype=hardware.dtype) for n in (rows, 3072))
    return 2 * rows * right.numel() / min(_seconds(lambda: linear(left, right)) for _ in range(10))


def _trial(task: Task, precision: Precision) -> dict[str, Any]:
    hardware, cap = Hardware.detect(precision), Resources().cache_gb
    cache = EncoderCache(cap)
    detector = Detector(task.config, {"encoder": resolve(task.config.encoder)}, hardware, cache=cache)
    trainer = trainer_for(load_study("fewasp"), detector, task.train, seed=0)
    size = task.config.episodes_per_update
    validation, parts = _validation_part(task.val)

    timed = task.updates(1, task.count(16, hardware))

    def epoch() -> Epoch:
        trainer.episodes = size  # the same episodes each time, as for the trials of one worker
        training = _seconds(lambda: trainer.train(len(timed) * size))
        return Epoch(training / (len(timed) * size), parts * _seconds(lambda: trainer.validate(validation)))

    trainer.train(size)
    cold, warm = epoch(), epoch()
    with tempfile.TemporaryDirectory() as scratch:  # a trial saves this after each step
        checkpoints.save(trainer.state(), Path(scratch, "state"))
    peak = _peak_gb()

    def tokens(episodes: list[Episode]) -> int:
        return sum(map(len, detector.encoder.tokenise(_texts(episodes))))

    trained = [weight for weight in detector.encoder.parameters() if weight.requires_grad]
    forward = 2 * sum(weight.numel() for weight in trained if weight.ndim == 2)
    per_episode = sum(map(tokens, timed)) / (len(timed) * size)
    needed = forward * (3 * TRAINING * per_episode + parts * tokens(validation))
    rate = _matmul_rate(hardware)
    return {
        "warm": warm.figures(),
        "cold": cold.figures(),
        "matmul_gflops": rate / 1e9,
        "share_of_matmul_rate": needed / warm.seconds / rate,
        "peak_gb": peak,
        "peak_gb_with_full_cache": peak + cap - cache.used_bytes / 1e9,
    }


def _apart(function: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _measure(task: Task) -> dict[str, Any]:
    precisions = dict.fromkeys(["float32", Hardware.detect().precision])
    papers, careful = _apart(_plain, task, False), _apart(_plain, task, True)
    ours = {precision: _apart(_trial, task, precision) for precision in precisions}

    def ratios(baseline: dict[str, float], cache: str) -> dict[str, float]:
        return {name: baseline["epoch_seconds"] / each[cache]["epoch_seconds"] for name, each in ours.items()}

    return {
        "speedup": ratios(papers, "warm"),
        "cold_speedup": ratios(papers, "cold"),
        "speedup_over_careful": ratios(careful, "warm"),
        "papers": papers,
        "careful": careful,
        "ours": ours,
    }


def _print(model: str, found: dict[str, Any]) -> None:
    rows = {"papers' procedure": found["papers"], "careful user": found["careful"]}
    rows |= {
        f"{name}, {cache}": each[cache] for name, each in found["ours"].items() for cache in ("cold", "warm")
    }
    print(f"\n{model:20}  episode, s  validation, s  epoch, s  speed-up  on careful")
    for name, row in rows.items():
        ratios = (
            found[baseline]["epoch_seconds"] / row["epoch_seconds"] for baseline in ("papers", "careful")
        )
        times = f"{row['episode_seconds']:12.3f}{row['validation_seconds']:15.1f}{row['epoch_seconds']:10.1f}"
        print(f"{name:20}{times}{next(ratios):9.1f}×{next(ratios):11.1f}×")
    print(f"papers' procedure: peak memory {found['papers']['peak_gb']:.1f} GB")
    for name, each in found["ours"].items():
        print(
            f"{name}: {each['share_of_matmul_rate']:.0%} of {each['matmul_gflops']:.0f} GFLOP/s; peak memory "
            f"{each['peak_gb']:.1f} GB, or {each['peak_gb_with_full_cache']:.1f} GB with the cache full",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("--data", help="as for vhaf search")
    inputs.add_argument("--random", action="store_true", help="random sentences and weights, for no download")
    parser.add_argument("--encoder", default=BERT_BASE, help="by name or folder; half of it is frozen")
    parser.add_argument("--models", nargs="+", default=["vhaf", "proto-slwla"])
    parser.add_argument("--json", action="store_true", help="the first model's figures are at the top level")
    options = parser.parse_args()
    results = {}
    scratch = tempfile.TemporaryDirectory(prefix="vhaf-speed-")
    try:
        if options.random:
            train, val = random_corpus(64), random_corpus(16)
            if options.encoder == BERT_BASE:
                options.encoder = str(save_random_bert(Path(scratch.name)))
        else:
            dataset = Dataset.load(options.data, SHAPE)
            train, val = dataset.train, dataset.val
        runs = {model: (model, options.encoder) for model in options.models}
        if options.encoder == BERT_BASE:
            runs["minilm"] = "vhaf", MINILM
        for name, (model, encoder) in runs.items():
            # Label words are found once for a whole search, so neither side is charged for them.
            params = EpisodeConfig.usual_params(model, SHAPE.ways, SHAPE.shots) | {"encoder": encoder, "m": 0}
            params["frozen_layers"] = load_encoder(resolve(encoder), torch.device("cpu")).depth // 2
            results[name] = _measure(Task(EpisodeConfig.from_params(params), train, val))
            if not options.json:
                _print(name, results[name])
    except VhafError as error:
        parser.error(str(error))
    finally:
        scratch.cleanup()
    if options.json:
        print(json.dumps(results.pop(options.models[0]) | results))


if __name__ == "__main__":
    main()
