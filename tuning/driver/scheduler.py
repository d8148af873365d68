"""Ray's ASHA under the record's trial numbers, so that its rungs outlive a launch."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from types import SimpleNamespace
from typing import Any

import numpy as np
from ray.tune.schedulers import ASHAScheduler

from tuning.record.entries import Trial
from tuning.studies.study import Asha

_START_SECONDS = 30
_FADING = 0.33  # of its latest gain, what a trial is expected to make in each further step
_PAST_PEAK_STEPS, _PAST_PEAK_ERROR = 3, 1.15  # so many steps in a row, with so many times its least error
_LEAST_ERROR = 0.005  # below this, errors are mostly noise


def _numbered(number: int) -> Any:
    return SimpleNamespace(trial_id=number)


def _stop_pending(tune_controller: Any, trial: Any) -> None:
    with redirect_stdout(None):  # Tune announces this even when told to be silent
        tune_controller.stop_trial(trial)
    if trial in tune_controller._staged_trials:  # it would go on keeping a worker for the trial
        tune_controller._unstage_trial_with_resources(trial)


class Scheduler(ASHAScheduler):
    """Trials are compared by their best score so far: one noisy step stops nobody.

    With the untrained encoder's scores as `floors`, by refinement, to stop the hopeless trials, ASHA can
    afford to be sure of the rest. Where models compete, each one's best trial is never stopped for a rival,
    and nor is one of the `spared` configurations.

    The driver has reasons of its own for which it `stops` a trial after a step, or `withdraws` one that is
    still waiting for a worker.
    """

    def __init__(
        self,
        asha: Asha,
        history: Iterable[Trial],
        stops: Callable[[dict[str, Any]], bool],
        floors: Mapping[bool, float] | None = None,
        *,
        spared: Sequence[Mapping[str, Any]] = (),
        spares_each_model: bool = False,
        prunes: bool = True,
        withdraws: Callable[[Any, float], bool] = lambda *_: False,
    ) -> None:
        super().__init__(
            time_attr="episodes",
            metric="best_score",
            mode="max",
            max_t=asha.max_episodes,
            grace_period=min(asha.min_steps, asha.max_steps) * asha.episodes_per_step,
            reduction_factor=asha.reduction,
            stop_last_trials=False,  # the worker ends a complete trial itself
        )
        self.pruned: set[int] = set()
        self._asha, self._floors, self._prunes = asha, floors, prunes
        self._stops, self._withdraws = stops, withdraws
        self._spared, self._spares_each_model = spared, spares_each_model
        self._params: dict[int, Mapping[str, Any]] = {}
        self._bests: dict[int, dict[int, float]] = defaultdict(dict)  # episodes → trial → best score so far
        self._worse_steps: Counter[int] = Counter()  # in a row, by trial
        self._pending: dict[Any, float] = {}  # Tune's trials, and since when
        controller: Any = None
        for trial in history:
            super().on_trial_add(controller, _numbered(trial.number))
            self._params[trial.number], best = trial.params, 0.0
            for step in trial.steps:
                best = max(best, step.score)
                self._should_stop(
                    trial.number, {"episodes": step.episodes, "score": step.score, "best_score": best}
                )

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        super().on_trial_add(tune_controller, _numbered(trial.config["number"]))
        self._params[trial.config["number"]] = trial.config["start"].trial.params
        self._pending[trial] = time.monotonic()

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        """Who gets a worker that has come free.

        Tune would give it to a trial whose own worker is still starting, and end that one. Where trials are
        shorter than a start, no new worker would ever finish starting.
        """
        for trial, since in self._pending.items():
            if trial.status == trial.PENDING and self._withdraws(trial, time.monotonic() - since):
                _stop_pending(tune_controller, trial)
        self._pending = {
            trial: since for trial, since in self._pending.items() if trial.status == trial.PENDING
        }
        if not self._pending:  # Tune would keep a spare worker, whose card no other trial could move to
            tune_controller._cleanup_cached_actors(force_all=True)
        overdue = (
            trial for trial, since in self._pending.items() if time.monotonic() - since > _START_SECONDS
        )
        return next(overdue, next(reversed(self._pending), None))

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        number = trial.config["number"]
        if self._prunes and self._should_stop(number, result):
            self.pruned.add(number)
            return self.STOP
        return self.STOP if self._stops(result) else self.CONTINUE

    def _should_stop(self, number: int, result: dict[str, Any]) -> bool:
        controller: Any = None
        is_behind = super().on_trial_result(controller, _numbered(number), result) == self.STOP
        episodes, best, asha = result["episodes"], result["best_score"], self._asha
        self._bests[episodes][number] = best
        is_spared = self._params[number] in self._spared
        if self._floors is None or not asha.rungs:
            return is_behind and not is_spared
        is_worse = 1 - result["score"] > _PAST_PEAK_ERROR * max(1 - best, _LEAST_ERROR)
        self._worse_steps[number] = is_worse * (self._worse_steps[number] + 1)
        if self._worse_steps[number] >= _PAST_PEAK_STEPS and episodes >= asha.rungs[0]:
            return True
        if is_spared or (self._spares_each_model and self._leads_its_model(number, episodes)):
            return False
        if episodes not in asha.rungs:
            return is_behind
        floor = self._floors[bool(self._params[number].get("refinement"))]
        # Twice the untrained encoder's error at the first rung, and ever nearer to it at later ones.
        if 1 - best > (1 + asha.rungs[0] / episodes) * max(1 - floor, _LEAST_ERROR):
            return True
        rivals = [score for other, score in self._bests[episodes].items() if other != number]
        if not is_behind or len(rivals) < asha.reduction:
            return False
        gain = best - self._bests[episodes - asha.episodes_per_step].get(number, best)
        steps_left = (asha.max_episodes - episodes) / asha.episodes_per_step
        return best + _FADING * gain * steps_left < np.quantile(rivals, 1 - 1 / asha.reduction)

    def _leads_its_model(self, number: int, episodes: int) -> bool:
        model, bests = self._params[number]["model"], self._bests[episodes]
        return all(
            score <= bests[number] for other, score in bests.items() if self._params[other]["model"] == model
        )

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> None:
        super().on_trial_complete(tune_controller, _numbered(trial.config["number"]), result)

    def on_trial_remove(self, tune_controller: Any, trial: Any) -> None:
        """A trial keeps its place on the rungs whatever becomes of it."""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its parts for a restore that the record makes needless
