"""Replays recorded learning curves through our sampler and scheduler, random search and Ray's stock pair.

    python benchmarks/search_efficiency.py CURVES.parquet … [--set KEY=VALUE]… [--seeds 100]

To record curves, search benchmarks/curves/grid.yaml, and then add --record DIR before one file name.
"""

import argparse
import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import optuna
import pyarrow as pa
import pyarrow.parquet as pq
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from tuning.driver.sampler import Sampler
from tuning.driver.scheduler import Scheduler
from tuning.record.entries import RecordedStep, Trial
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.studies.overrides import override
from tuning.studies.study import Study

WITHIN = 0.001  # of the grid's best AUC
_DEPTH = 6  # of the grid's encoder
_MOST_STEPS = 3000  # the stock pair repeats configurations, and might never end
_NO_CONTROLLER: Any = None


@dataclass(frozen=True)
class Grid:
    study: Study
    names: list[str]
    curves: dict[tuple[Any, ...], list[float]]

    @classmethod
    def read(cls, path: Path, assignments: list[str]) -> Self:
        """With our default scheduler, but the steps that were recorded."""
        table = pq.read_table(path)
        written = json.loads(table.schema.metadata[b"study"])
        written["asha"] = {name: written["asha"][name] for name in ("episodes_per_step", "max_steps")}
        for key, _, value in (assignment.partition("=") for assignment in assignments):
            override(written, key, json.loads(value))
        names = [name for name in table.column_names if name != "val_auc"]
        curves = {tuple(row[name] for name in names): row["val_auc"] for row in table.to_pylist()}
        return cls(Study.parse(written), names, curves)

    @property
    def target(self) -> float:
        return max(map(max, self.curves.values())) - WITHIN

    def curve(self, params: dict[str, Any]) -> list[float]:
        return self.curves[tuple(params[name] for name in self.names)]


def record_curves(folder: str, path: Path) -> None:
    record = Record.open(Folder.at(folder))
    study = Study.parse(record.search.study)
    rows = [
        {name: trial.params[name] for name in ("model", *study.search_space.searched(trial.model))}
        | {"val_auc": [step.val_auc for step in trial.steps]}
        for trial in record.searched
    ]
    if any(len(row["val_auc"]) != study.asha.max_steps for row in rows):
        raise SystemExit("every trial must have run to its full length")
    about = {"vhaf_format": "1", "study": json.dumps(study.deciding())}
    pq.write_table(pa.Table.from_pylist(rows, metadata=about), path)


# Each strategy yields the validation AUC of every step that it pays for, with one worker.


def ours(grid: Grid, seed: int) -> Iterator[float]:
    study = grid.study.model_copy(update={"seed": seed})
    sampler = Sampler(study, {study.space["encoder"]: _DEPTH})
    scheduler, trials = Scheduler(study.asha, [], lambda: False), list[Trial]()
    while params := sampler.choose(trials):
        running, steps = SimpleNamespace(config={"number": len(trials)}), list[RecordedStep]()
        scheduler.on_trial_add(_NO_CONTROLLER, running)
        for auc in grid.curve(params):
            yield auc
            unused = dict.fromkeys(
                ("train_loss", "val_auc_margin", "val_f1", "val_f1_margin", "seconds", "at"), 0
            )
            episodes = (len(steps) + 1) * study.asha.episodes_per_step
            steps.append(RecordedStep.parse({"episodes": episodes, "val_auc": auc} | unused))
            result = {"episodes": episodes, "best_score": max(step.score for step in steps)}
            if scheduler.on_trial_result(_NO_CONTROLLER, running, result) == scheduler.STOP:
                break
        state: Any = "finished" if len(steps) == study.asha.max_steps else "pruned"
        trials.append(Trial(number=len(trials), params=params, steps=steps, state=state, started=0))


def at_random(grid: Grid, seed: int) -> Iterator[float]:
    """Without repeats, which favours it."""
    curves = list(grid.curves.values())
    for index in np.random.default_rng(seed).permutation(len(curves)):
        yield from curves[index]


def stock(grid: Grid, seed: int) -> Iterator[float]:
    space = {
        name: tune.choice(sorted({key[at] for key in grid.curves})) for at, name in enumerate(grid.names)
    }
    searcher = OptunaSearch(space, metric="auc", mode="max", seed=seed)
    scheduler = ASHAScheduler(metric="auc", mode="max")
    for name in map(str, count()):
        params: Any = searcher.suggest(name)
        running: Any = SimpleNamespace(trial_id=name)
        scheduler.on_trial_add(_NO_CONTROLLER, running)
        for iteration, auc in enumerate(grid.curve(params), start=1):
            yield auc
            result = {"training_iteration": iteration, "auc": auc}
            if scheduler.on_trial_result(_NO_CONTROLLER, running, result) == scheduler.STOP:
                break
            searcher.on_trial_result(name, result)
        searcher.on_trial_complete(name, result)


def episodes_needed(grid: Grid, strategy: Callable[[Grid, int], Iterator[float]], seed: int) -> float:
    """Infinite where it ends without getting there."""
    target, scores = grid.target, islice(strategy(grid, seed), _MOST_STEPS)
    steps = next((paid for paid, auc in enumerate(scores, start=1) if auc >= target), np.inf)
    return steps * grid.study.asha.episodes_per_step


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("curves", type=Path, nargs="+")
    parser.add_argument("--record", metavar="DIR", help="write this search's curves to the file")
    parser.add_argument("--set", action="append", default=[], help="for our side, as in reduction=2")
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    if options.record:
        record_curves(options.record, options.curves[0])
        return
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("ray").setLevel(logging.ERROR)
    for path in options.curves:
        grid = Grid.read(path, options.set)
        good = sum(max(curve) >= grid.target for curve in grid.curves.values())
        print(f"\n{path.name}: {good} of {len(grid.curves)} configurations reach AUC {grid.target:.4f}")
        print("training episodes     median   mean where reached   never reached")
        for name, strategy in (("random search", at_random), ("Ray's stock pair", stock), ("ours", ours)):
            needed = np.array([episodes_needed(grid, strategy, seed) for seed in range(options.seeds)])
            reached = needed[np.isfinite(needed)]
            print(f"{name:20}{np.median(needed):8,.0f}{reached.mean():21,.0f}{len(needed) - len(reached):16}")


if __name__ == "__main__":
    main()
