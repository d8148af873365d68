"""Replays the recorded curves with other samplers in TPE's place, and with PASHA in our scheduler's.

    python benchmarks/other_strategies.py CURVES.parquet … [--seeds 20]

The samplers get no portfolio, or the mark would be reached before they have a say.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from search_efficiency import Grid, episodes_needed, ours, portfolio_of

from tuning.driver.sampler import Sampler
from tuning.record.entries import Trial
from tuning.studies.portfolio import Setting

_REDRAWN = 0.35  # the share of parameters in which a neighbour differs


class GaussianProcess(Sampler):
    def _guide(self, seed: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.GPSampler(seed=seed, n_startup_trials=5)

    def _as_optuna(self, trial: Trial) -> FrozenTrial:
        """It would ignore a pruned trial."""
        return self._optuna.frozen(trial.params, state=TrialState.COMPLETE, value=trial.best.score)


class Uniform(Sampler):
    def _guide(self, seed: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.RandomSampler(seed)


class AroundPrior(Sampler):
    """After the draws of NePS's PriorBand, which neither Ray nor Optuna has.

    A draw is near the prior, near the best trial, or anywhere, with equal chances.
    """

    def __init__(self, prior: dict[str, Any], *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._prior = prior

    def _draws(self, digests: Sequence[Any]) -> Iterator[dict[str, Any]]:
        generator = np.random.default_rng([self._study.seed, len(digests)])
        centres = [self._prior, max(digests, key=lambda each: each.rank).trial.params, {}]
        anywhere = optuna.create_study(sampler=optuna.samplers.RandomSampler(int(generator.integers(2**31))))
        while True:
            drawn, centre = self._draw(anywhere.ask(), generator), centres[generator.integers(3)]
            names = self._telling[drawn["model"]]
            chosen = {
                name: centre[name] if centre and generator.random() > _REDRAWN else drawn[name]
                for name in names
            }
            yield self._complete(chosen["model"], chosen)


def pasha(portfolio: list[Setting], grid: Grid, seed: int) -> Iterator[float]:
    """After Syne Tune's: trials wait at a rung to be promoted, at first no higher than the second.

    A further rung opens when the top two disagree on the order. The portfolio comes first, and then chance.
    """
    asha, keys = grid.study.asha, list(grid.curves)
    levels = [*(rung // asha.episodes_per_step for rung in asha.rungs), asha.max_steps]
    first = [key for setting in portfolio for key in keys if grid.setting(key) == setting]
    waiting = list(
        dict.fromkeys([*first, *(keys[at] for at in np.random.default_rng(seed).permutation(len(keys)))])
    )
    reached: list[list[Any]] = [[] for _ in levels]
    top = 1

    def ranking(own: list[Any], rung: int) -> list[Any]:
        return sorted(own, key=lambda key: -max(grid.curves[key][: levels[rung]]))

    while True:
        due = [
            (key, rung + 1)
            for rung in reversed(range(top))
            for key in ranking(reached[rung], rung)[: int(len(reached[rung]) // asha.reduction)]
            if key not in reached[rung + 1]
        ]
        if not (due or waiting):
            return
        key, rung = due[0] if due else (waiting.pop(0), 0)
        yield from grid.curves[key][levels[rung - 1] if rung else 0 : levels[rung]]
        reached[rung].append(key)
        if top + 1 < len(levels) and ranking(reached[top], top) != ranking(reached[top], top - 1):
            top += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("curves", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    grids = {path.stem: Grid.read(path, []) for path in options.curves}
    print("Median episodes, and in brackets the seeds that never reach the mark")
    for name, grid in grids.items():
        portfolio = portfolio_of([other for other in grids.values() if other is not grid])
        (prior,) = (key for key in grid.curves if grid.setting(key) == portfolio[0])
        samplers: dict[str, Any] = {
            "uniform": Uniform,
            "TPE": Sampler,
            "GP": GaussianProcess,
            "around a prior": partial(AroundPrior, dict(zip(grid.names, prior, strict=True))),
        }
        strategies = {label: partial(ours, [], chooser=sampler) for label, sampler in samplers.items()}
        for label, strategy in (strategies | {"PASHA": partial(pasha, portfolio)}).items():
            needed = np.array([episodes_needed(grid, strategy, seed) for seed in range(options.seeds)])
            print(f"{name:18}{label:16}{np.median(needed):8.0f} ({np.isinf(needed).sum()})", flush=True)


if __name__ == "__main__":
    main()
