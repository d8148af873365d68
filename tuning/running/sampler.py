"""Chooses the next configuration from the trials so far: the papers' settings first, then Optuna's TPE."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from tuning.record.entries import Trial, ranked
from tuning.studies.dimensions import Choice, Dimension
from tuning.studies.study import Study

_RANDOM_TRIALS = 5  # before TPE has anything to model
_BEST_KEPT, _LATEST_KEPT = 25, 75  # TPE's history is bounded, so that a long search does not slow down
_REDRAWS = 2000


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.values)
    if dimension.scale == "int":
        return IntDistribution(int(dimension.low), int(dimension.high))
    return FloatDistribution(dimension.low, dimension.high, log=dimension.scale == "log")


class Sampler:
    """Optuna's study is rebuilt from the record for each choice, so a resumed search is no special case."""

    def __init__(self, study: Study, depths: Mapping[str, int]) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study, self._depths, self._space = study, depths, study.search_space
        self._models = CategoricalDistribution(list(self._space.models))
        # Model → parameter → (Optuna's name, distribution). A model's own parameter has a name of its own.
        self._searched = {
            model: {
                name: (f"{model}/{name}" if name in own else name, _distribution(dimension))
                for name, dimension in self._space.searched(model).items()
            }
            for model, own in self._space.models.items()
        }

    def choose(self, trials: Sequence[Trial]) -> dict[str, Any] | None:
        """A configuration that none of `trials` has, or None if the space has no more."""
        models = list(self._space.models)
        if untried := [model for model in models if all(trial.model != model for trial in trials)]:
            return self._complete(untried[0], {})
        seed = int(np.random.SeedSequence([self._study.seed, len(trials)]).generate_state(1)[0])
        with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
            tpe = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True, constant_liar=True
            )
        history = optuna.create_study(direction="maximize", sampler=tpe)
        kept = {trial.number: trial for trial in (*ranked(trials)[:_BEST_KEPT], *trials[-_LATEST_KEPT:])}
        history.add_trials([self._as_optuna(kept[number]) for number in sorted(kept)])
        at_random = optuna.samplers.RandomSampler(seed)
        for _ in range(_REDRAWS):
            params = self._draw(history.ask())
            if all(trial.params != params for trial in trials):
                return params
            history.sampler = at_random
        return None

    def _draw(self, asked: optuna.Trial) -> dict[str, Any]:
        model = str(asked.suggest_categorical("model", self._models.choices))
        chosen: dict[str, Any] = {}
        for name, (key, found) in self._searched[model].items():
            if isinstance(found, CategoricalDistribution):
                chosen[name] = asked.suggest_categorical(key, found.choices)
            elif isinstance(found, IntDistribution):
                chosen[name] = asked.suggest_int(key, found.low, found.high)
            elif isinstance(found, FloatDistribution):
                # Three digits are as good as seventeen, and can be read and typed.
                value = asked.suggest_float(key, found.low, found.high, log=found.log)
                chosen[name] = min(max(float(f"{value:.3g}"), found.low), found.high)
        return self._complete(model, chosen)

    def _complete(self, model: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return self._space.complete(model, chosen, self._study.episode, self._depths)

    def _as_optuna(self, trial: Trial) -> FrozenTrial:
        """A failure is a pruned trial with no score, the worst there is; TPE would ignore a failed one."""
        searched = self._searched[trial.model]
        state, value, curve = TrialState.PRUNED, None, {}
        if trial.state == "finished":
            state, value = TrialState.COMPLETE, trial.best.val_auc
        elif trial.state == "pruned":
            curve = {trial.episodes: trial.best.val_auc}
        elif not trial.has_ended:
            state = TrialState.RUNNING
        return optuna.trial.create_trial(
            state=state,
            value=value,
            intermediate_values=curve,
            params={"model": trial.model} | {key: trial.params[name] for name, (key, _) in searched.items()},
            distributions={"model": self._models} | dict(searched.values()),
        )
