"""Replays the recorded curves with other samplers in TPE's place, under our scheduler.

    python benchmarks/other_samplers.py CURVES.parquet … [--seeds 20]

No portfolio comes first, or the mark would be reached before any sampler has a say.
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
    """After PriorBand (Mallik et al., 2023), which neither Ray nor Optuna has.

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("curves", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    grids = {path.stem: Grid.read(path, []) for path in options.curves}
    print("Median episodes, and in brackets the seeds that never reach the mark")
    for name, grid in grids.items():
        first = portfolio_of([other for other in grids.values() if other is not grid])[0]
        (prior,) = (key for key in grid.curves if grid.setting(key) == first)
        samplers: dict[str, Any] = {
            "uniform": Uniform,
            "TPE": Sampler,
            "GP": GaussianProcess,
            "around a prior": partial(AroundPrior, dict(zip(grid.names, prior, strict=True))),
        }
        for label, sampler in samplers.items():
            strategy = partial(ours, [], chooser=sampler)
            needed = np.array([episodes_needed(grid, strategy, seed) for seed in range(options.seeds)])
            print(f"{name:18}{label:16}{np.median(needed):8.0f} ({np.isinf(needed).sum()})", flush=True)


if __name__ == "__main__":
    main()
