"""Chooses the next configuration: a warm start and the portfolio first, then Optuna's TPE."""

import heapq
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from tuning.record.entries import Trial
from tuning.studies.optuna_space import OptunaSpace, suggest
from tuning.studies.portfolio import Setting, first_configurations
from tuning.studies.study import Study

_RANDOM_TRIALS = 5  # before TPE has anything to model
_BEST_KEPT, _LATEST_KEPT = 25, 75  # TPE's history is bounded, so that a long search does not slow down
_GUIDED_DRAWS, _REDRAWS = 8, 2000  # in a small space TPE proposes repeats; after so many, chance takes over


class _Digest(NamedTuple):
    trial: Trial
    identity: tuple[Any, ...]
    rank: tuple[float, ...]  # empty for a trial that cannot win
    frozen: FrozenTrial


class Sampler:
    """Optuna's study is rebuilt from the record for each choice, so a resumed search is no special case."""

    def __init__(
        self,
        study: Study,
        depths: Mapping[str, int],
        warm_start: Sequence[Mapping[str, Any]] = (),
        portfolio: Sequence[Setting] | None = None,
    ) -> None:
        self._study, self._depths, self._space = study, depths, study.search_space
        self._optuna, self._digests = OptunaSpace(study), dict[int, _Digest]()
        earlier = [self._space.nearest(params, study.episode, depths) for params in warm_start]
        usual = first_configurations(study, depths, portfolio)
        encoders = self._space.extremes(usual[0]["model"], "encoder", study.episode)
        # No rung stops these: the first of all, and the first of each encoder.
        self._first, self.spared = [*earlier, *usual], [*earlier[:1], *usual[: len(encoders)]]
        # What tells two trials apart: not the thresholds, where each trial tries many of them.
        self._telling = {
            model: ["model", *(self._space.searched(model).keys() - study.tuned_in_trial(model).keys())]
            for model in self._space.models
        }

    def choose(self, trials: Sequence[Trial], encoders: Collection[str] = ()) -> dict[str, Any] | None:
        """A configuration that none of `trials` has, with one of the `encoders` if any are given."""
        digests = list(map(self._digest, trials))
        tried = {each.identity for each in digests}
        proposals = chain(self._first, islice(self._draws(digests), _REDRAWS))
        allowed = (params for params in proposals if not encoders or params["encoder"] in encoders)
        return next((params for params in allowed if self._identity(params) not in tried), None)

    def _digest(self, trial: Trial) -> _Digest:
        """Made once for each version of a trial, or a long search would redo them all at every choice."""
        known = self._digests.get(trial.number)
        if known is None or known.trial is not trial:
            rank = trial.standing if trial.steps and not trial.has_failed else ()
            known = _Digest(trial, self._identity(trial.params), rank, self._as_optuna(trial))
            self._digests[trial.number] = known
        return known

    def _identity(self, params: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(params[name] for name in self._telling[params["model"]])

    def _draws(self, digests: Sequence[_Digest]) -> Iterator[dict[str, Any]]:
        seed = int(np.random.SeedSequence([self._study.seed, len(digests)]).generate_state(1)[0])
        with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
            history = optuna.create_study(direction="maximize", sampler=self._guide(seed))
        best = [each for each in heapq.nlargest(_BEST_KEPT, digests, key=attrgetter("rank")) if each.rank]
        kept = {each.trial.number: each.frozen for each in (*best, *digests[-_LATEST_KEPT:])}
        history.add_trials([kept[number] for number in sorted(kept)])
        generator = np.random.default_rng(seed)
        for _ in range(_GUIDED_DRAWS):
            yield self._draw(history.ask(), generator)
        history.sampler = optuna.samplers.RandomSampler(seed)
        while True:
            yield self._draw(history.ask(), generator)

    def _guide(self, seed: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True, constant_liar=True
        )

    def _draw(self, asked: optuna.Trial, generator: np.random.Generator) -> dict[str, Any]:
        model = str(asked.suggest_categorical("model", self._optuna.models.choices))
        # Against the score, TPE would only fit noise to the thresholds.
        chosen = {name: found.at(generator.random()) for name, found in self._space.searched(model).items()}
        for name, (key, found) in self._optuna.dimensions[model].items():
            chosen[name] = suggest(asked, key, found)
        return self._complete(model, self._space.fitted_to_encoder(model, chosen, self._depths))

    def _complete(self, model: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return self._space.complete(model, chosen, self._study.episode, self._depths)

    def _as_optuna(self, trial: Trial) -> FrozenTrial:
        """A failure is a pruned trial with no score, the worst there is; TPE would ignore a failed one."""
        state, value, curve = TrialState.PRUNED, None, {}
        if trial.state == "finished":
            state, value = TrialState.COMPLETE, trial.best.score
        elif trial.state == "pruned":
            curve = {trial.episodes: trial.best.score}
        elif not trial.has_ended:
            state = TrialState.RUNNING
        return self._optuna.frozen(trial.params, state=state, value=value, intermediate_values=curve)
