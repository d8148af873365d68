"""What still fits into a search's time, with enough left to test and ship its winner.

It stores no plan. Each answer follows from the clock and the steps so far, so a larger `--time` goes on
where a smaller one stopped.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median
from typing import Any

from tuning.driver.launch import Launch
from tuning.record.entries import Trial
from tuning.studies.duration import roughly
from tuning.terminal import say
from tuning.worker.rehearsal import Pace

_THREAD_GAIN = 0.6  # n times the cores train n to this power times as fast
_USEFUL_SHARE = 0.5  # of its length, by which a trial has made most of its gain
_OVERRUN = 0.05  # of the time, rather than waste a fold that has begun
_FROZEN_VALIDATIONS = 6  # what scoring an untrained encoder costs, in validations


@dataclass(frozen=True)
class Timetable:
    launch: Launch
    trials: Sequence[Trial] = ()

    @property
    def left(self) -> float:
        return (self.launch.study.budget.time or math.inf) - self.launch.clock.seconds

    def goes_on(self, trial: Trial) -> bool:
        """Whether its next step fits. A further fold is of use only whole, so all of it must."""
        if not (trial.steps or self._has_steps):
            return True  # a search needs one step, whatever its time
        steps, length = len(trial.steps), self.launch.study.asha.max_steps
        more = 1 if steps < length else length - steps % length
        step = median(each.seconds for each in trial.steps) if steps else self._step(trial.params)
        needed = more * step + self._closing(trial.params, min(steps + more, length) * step)
        is_within_fold = steps > length and steps % length > 0
        return needed <= self.left + is_within_fold * _OVERRUN * (self.launch.study.budget.time or 0)

    def has_room(self, params: Mapping[str, Any]) -> bool:
        """For a new trial. A first round starts anyway, and gets as far as the time allows."""
        return self.affords(params) or not (self._has_steps or self.launch.trains_alone)

    def affords(self, params: Mapping[str, Any], after: float = 0) -> bool:
        study = self.launch.study
        return not study.budget.time or self.steps_for(params, after) >= _USEFUL_SHARE * study.asha.max_steps

    def steps_for(self, params: Mapping[str, Any], after: float = 0) -> int:
        """How many a trial gets that starts `after` so many seconds."""
        step, lengths = self._step(params), range(self.launch.study.asha.max_steps, 0, -1)
        fits = (n for n in lengths if after + n * step + self._closing(params, n * step) <= self.left)
        return next(fits, 0)

    def planned(self, first: Mapping[str, Any]) -> Launch:
        """Where the time hardly allows a first trial, that trial gets all cores. It says so."""
        launch, study = self.launch, self.launch.study
        before, length = _FROZEN_VALIDATIONS * self._validation(first), study.asha.max_steps
        if self._has_steps or self.affords(first, before):
            return launch
        asked = study.resources
        if not (
            launch.plan.gpus or launch.cluster.address or asked.concurrent_trials or asked.cpus_per_trial
        ):
            paces = [pace.faster(self._speed_up) for pace in launch.paces]
            launch = replace(launch, trains_alone=True, paces=paces)
        alone = replace(self, launch=launch)
        if steps := alone.steps_for(first, before / self._speed_up):
            trials = "one trial" if launch.plan.concurrent == 1 else "one round of trials"
            say(
                f"Time:      it allows only {trials}"
                + f", of about {steps} of {length} steps" * (steps < length)
            )
        else:
            least = before + (step := alone._step(first)) + alone._closing(first, step)
            say(f"Time:      it allows no trial. One step and the test still run, in {roughly(least)}")
        return launch

    def _step(self, params: Mapping[str, Any]) -> float:
        """As measured by the trials so far or else by the rehearsal, and scaled to the batch's work."""
        each = [step.seconds / self._work(trial.params) for trial in self.trials for step in trial.steps]
        if each:
            return median(each) * self._work(params)
        batches = self.launch.study.asha.episodes_per_step
        rehearsed = [batches / pace.episodes_per_second / self._work(own) for pace, own in self._rehearsed]
        return fmean(rehearsed or [0]) * self._work(params) + self._validation(params)

    def _work(self, params: Mapping[str, Any]) -> int:
        """Of a batch. A trial that is not drawn yet may have the largest."""
        rows = params.get("batch_rows") or max(self.launch.study.choices("batch_rows"), default=1)
        return rows * self._size(params)

    def _validation(self, params: Mapping[str, Any]) -> float:
        each = [pace.validation_seconds / self._size(own) for pace, own in self._rehearsed]
        return fmean(each or [0]) * self._size(params)

    def _closing(self, params: Mapping[str, Any], training: float) -> float:
        """For the costliest winner: a trial of so many seconds, or one that is still in the race."""
        length, task = self.launch.study.asha.max_steps, self.launch.task
        rivals = [
            (each.params, sum(step.seconds for step in each.steps[:length]))
            for each in self.trials
            if each.state in ("running", "paused", "finished")
        ]
        return max(
            task.closing_seconds(seconds / self._speed_up, self._validation(own), self._size(own) / 1e6)
            for own, seconds in [(params, training), *rivals]
        )

    def _size(self, params: Mapping[str, Any]) -> int:
        return self.launch.pretrained.size(params["encoder"])

    @property
    def _has_steps(self) -> bool:
        return any(trial.steps for trial in self.trials)

    @cached_property
    def _rehearsed(self) -> list[tuple[Pace, Mapping[str, Any]]]:
        heaviest = {params["model"]: params for params in self.launch.heaviest}
        return [(pace, heaviest[pace.model]) for pace in self.launch.paces]

    @cached_property
    def _speed_up(self) -> float:
        """Of work that runs alone, against a trial."""
        plan = self.launch.plan
        return (plan.for_one_task(self.launch.cluster.nodes).cpus / plan.cpus) ** _THREAD_GAIN
