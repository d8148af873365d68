"""Replays recorded learning curves through our sampler and scheduler, random search and Ray's stock pair.

    python benchmarks/search_efficiency.py CURVES.parquet … [--set KEY=VALUE]… [--seeds 100] [--json]

On each grid, our portfolio is learnt from the other grids alone. --learn writes the shipped one, from all.
To record curves, search benchmarks/curves/grid.yaml, and then add --record DIR before one file name.
"""

import argparse
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import fmean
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
from tuning.formats import upgraded_study
from tuning.record.entries import RecordedStep, Trial
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.studies.overrides import override
from tuning.studies.portfolio import FILE, Setting
from tuning.studies.study import Study
from tuning.worker.trial import Start

WITHIN = 0.001  # of the grid's best AUC
_LEADING = 2  # settings of the portfolio before each model gets its turn
_DEPTH = 6  # of the grid's encoder
_FIXED = ("encoder", "special_tokens", "episodes_per_update")
_MOST_STEPS = 3000  # the stock pair repeats configurations, and might never end
_NO_CONTROLLER: Any = None


@dataclass(eq=False)
class _Running:
    config: dict[str, Any]


@dataclass(frozen=True)
class Grid:
    study: Study
    names: list[str]
    curves: dict[tuple[Any, ...], list[float]]
    untrained: float

    @classmethod
    def read(cls, path: Path, assignments: list[str]) -> Self:
        """With our default scheduler, but the steps that were recorded."""
        table = pq.read_table(path)
        written = upgraded_study(json.loads(table.schema.metadata[b"study"]))
        written["asha"] = {name: written["asha"][name] for name in ("episodes_per_step", "max_steps")}
        for key, _, value in (assignment.partition("=") for assignment in assignments):
            override(written, key, json.loads(value))
        names = [name for name in table.column_names if name != "val_auc"]
        curves = {tuple(row[name] for name in names): row["val_auc"] for row in table.to_pylist()}
        return cls(Study.parse(written), names, curves, float(table.schema.metadata[b"untrained"]))

    @property
    def target(self) -> float:
        return max(map(max, self.curves.values())) - WITHIN

    @property
    def floor(self) -> float:
        """If the untrained encoder is past the mark, only a search with `ships: trained` looks for it."""
        return self.untrained if self.untrained < self.target else 0

    def setting(self, key: tuple[Any, ...]) -> Setting:
        setting = {name: self.study.space[name] for name in _FIXED} | dict(zip(self.names, key, strict=True))
        return {"frozen_share": round(setting.pop("frozen_layers") / _DEPTH, 3)} | setting

    def curve(self, params: dict[str, Any]) -> list[float]:
        return self.curves[tuple(params[name] for name in self.names)]


def record_curves(folder: str, path: Path) -> None:
    record = Record.open(Folder.at(folder))
    study = record.study
    rows = [
        {name: trial.params[name] for name in ("model", *study.search_space.searched(trial.model))}
        | {"val_auc": [step.val_auc for step in trial.steps]}
        for trial in record.searched
    ]
    if not record.search.untrained or any(len(row["val_auc"]) != study.asha.max_steps for row in rows):
        raise SystemExit("every trial must have run to its full length")
    about = {
        "vhaf_format": "1",
        "study": json.dumps(study.deciding()),
        "untrained": str(record.search.untrained.best.score),
    }
    pq.write_table(pa.Table.from_pylist(rows, metadata=about), path)


def learn(settings: Sequence[Setting], scores: Sequence[Sequence[float]]) -> list[Setting]:
    """`scores` has each corpus's best score of each setting. The next is what the others most lack."""
    regrets = [[(max(own) - score) / max(1 - max(own), 1e-6) for score in own] for own in scores]
    chosen: list[int] = []

    def regret_with(new: int) -> tuple[float, float]:
        return fmean(min(own[at] for at in (*chosen, new)) for own in regrets), fmean(
            own[new] for own in regrets
        )

    for _ in range(_LEADING):
        chosen.append(min(set(range(len(settings))) - set(chosen), key=regret_with))
    # Every model gets an early trial, since the user's data may suit it better than these corpora did.
    for model in dict.fromkeys(setting["model"] for setting in settings):
        if all(settings[at]["model"] != model for at in chosen):
            chosen.append(
                min((at for at, each in enumerate(settings) if each["model"] == model), key=regret_with)
            )
    chosen.append(min(set(range(len(settings))) - set(chosen), key=regret_with))
    return [settings[at] for at in chosen]


def portfolio_of(grids: Sequence[Grid]) -> list[Setting]:
    keys = sorted(grids[0].curves)
    return learn(
        list(map(grids[0].setting, keys)), [[max(grid.curves[key]) for key in keys] for grid in grids]
    )


# Each strategy yields the validation AUC of every step that it pays for, with one worker.


def ours(portfolio: list[Setting], grid: Grid, seed: int) -> Iterator[float]:
    study = grid.study.model_copy(update={"seed": seed})
    sampler = Sampler(study, {study.space["encoder"]: _DEPTH}, portfolio=portfolio)
    # No grid has refinement, so a search holds its trials against the plain untrained encoder.
    scheduler = Scheduler(
        study.asha, [], lambda _: False, {False: grid.floor}, spared=sampler.spared, spares_each_model=True
    )
    trials = list[Trial]()
    while params := sampler.choose(trials):
        start = Start(Trial(number=len(trials), params=params, started=0))
        running, steps = _Running({"number": len(trials), "start": start}), list[RecordedStep]()
        scheduler.on_trial_add(_NO_CONTROLLER, running)
        for auc in grid.curve(params):
            yield auc
            unused = dict.fromkeys(
                ("train_loss", "val_auc_margin", "val_f1", "val_f1_margin", "seconds", "at"), 0
            )
            episodes = (len(steps) + 1) * study.asha.episodes_per_step
            steps.append(RecordedStep.parse({"episodes": episodes, "val_auc": auc} | unused))
            result = {"episodes": episodes, "score": auc, "best_score": max(step.score for step in steps)}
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
    parser.add_argument("--learn", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.record:
        record_curves(options.record, options.curves[0])
        return
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("ray").setLevel(logging.ERROR)
    grids = {path.stem: Grid.read(path, options.set) for path in options.curves}
    if options.learn:
        FILE.write_text(
            json.dumps({"format": 1, "settings": portfolio_of(list(grids.values()))}, indent=1) + "\n"
        )
        return
    found = {}
    for name, grid in grids.items():
        others = [other for other in grids.values() if other is not grid]
        ways: dict[str, Any] = {
            "random": at_random,
            "stock": stock,
            "ours": partial(ours, portfolio_of(others) if others else []),
        }
        needed = {
            way: np.array([episodes_needed(grid, run, seed) for seed in range(options.seeds)])
            for way, run in ways.items()
        }
        found[name] = {
            way: {
                "median": float(np.median(own)) if np.isfinite(np.median(own)) else None,
                "never": int(np.isinf(own).sum()),
            }
            for way, own in needed.items()
        }
    shares = {
        name: own["ours"]["median"] and own["ours"]["median"] / (own["random"]["median"] or np.inf)
        for name, own in found.items()
    }
    if options.json:
        print(json.dumps({"share_of_random": shares, "episodes": found}))
        return
    for name, own in found.items():
        print(f"\n{name}: share of random search {shares[name]}\n{'':8}median episodes   never reached")
        for way, figures in own.items():
            print(f"{way:8}{figures['median'] or 'never':>15}{figures['never']:16}")


if __name__ == "__main__":
    main()
