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
from tuning.record.entries import Trial, ranked
from tuning.terminal import say
from tuning.worker.rehearsal import Pace

_THREAD_GAIN = 0.6  # n times the cores train n to this power times as fast
_OVERRUN = 0.05  # of the time, rather than waste a fold that has begun
_UNTRAINED_VALIDATIONS = 6  # what scoring an untrained encoder costs, in validations
_WORKER_SECONDS, _CAUTION = 20, 1.25  # to start one; by which advice errs on the long side

Params = Mapping[str, Any]


@dataclass(frozen=True)
class TimeBudget:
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

    def encoders(self, defaults: Sequence[Params]) -> list[str]:
        """Those of which a whole trial fits. A first trial begins anyway, with the smallest."""
        names, tried = self.launch.encoders, [trial.params for trial in self.trials]
        if not self.launch.study.budget.time:
            return names
        due = {each["encoder"]: each for each in reversed(defaults) if each not in tried}
        fitting = [name for name in names if self._needed(due.get(name, {"encoder": name})) <= self.left]
        return fitting if fitting or tried else [min(names, key=self.launch.pretrained.size)]

    def planned(self, first: Params) -> Launch:
        """Where the first trial does not fit beside others, it gets all cores."""
        launch, asked = self.launch, self.launch.study.resources
        is_set = launch.plan.gpus or launch.cluster.address or asked.concurrent_trials or asked.cpus_per_trial
        before = 2 * _WORKER_SECONDS + _UNTRAINED_VALIDATIONS * self._validation(first)
        if (
            is_set
            or launch.plan.concurrent == 1
            or self._has_steps
            or before + self._needed(first) <= self.left
        ):
            return launch
        say("Time:      there is too little for trials side by side, so one at a time gets all cores")
        paces = [pace.faster(self._speed_up) for pace in launch.paces]
        return replace(launch, trains_alone=True, paces=paces)

    def shortfall(self, first: Params, start: float) -> tuple[str, float] | None:
        """What the `first` configuration lacks for a whole trial, if a launch takes `start` seconds."""
        launch, length, begun = self.launch, self.launch.study.asha.max_steps, ranked(self.trials)
        if len(self.trials) >= launch.study.budget.trials and begun:  # then no other can begin
            first = self.trials[0].params
        alike = [trial for trial in begun if trial.params["encoder"] == first["encoder"]]
        if not begun or any(trial.has_ended or trial.is_whole(length) for trial in alike):
            return None
        # Paused trials go on before a new one begins.
        paused = (trial for trial in begun if not (trial.has_ended or alike))
        ahead = sum(
            (length * launch.task.models_per_trial - len(each.steps)) * self._step(each.params)
            for each in paused
        )
        own = self._needed(first, max((len(trial.steps) for trial in alike), default=0))
        slower = launch.plan.cpus**_THREAD_GAIN if launch.trains_alone else 1  # beside others
        at_once = launch.plan.cpus if launch.trains_alone else launch.plan.live_limit(launch.cluster.nodes)
        waits = len(begun) >= at_once
        return first["encoder"], _CAUTION * (start + _WORKER_SECONDS + slower * (ahead * waits + own))

    def _needed(self, params: Params, done: int = 0) -> float:
        step, length = self._step(params), self.launch.study.asha.max_steps
        return (length - done) * step + self._closing(params, length * step)

    def _step(self, params: Params) -> float:
        """As measured by the trials so far or else by the rehearsal, and scaled to the batch's work."""
        each = [step.seconds / self._work(trial.params) for trial in self.trials for step in trial.steps]
        if each:
            return median(each) * self._work(params)
        batches = self.launch.study.asha.episodes_per_step
        rehearsed = [batches / pace.episodes_per_second / self._work(own) for pace, own in self._rehearsed]
        return fmean(rehearsed or [0]) * self._work(params) + self._validation(params)

    def _work(self, params: Params) -> int:
        """Of a batch. A trial that is not drawn yet may have the largest."""
        rows = params.get("batch_rows") or max(self.launch.study.choices("batch_rows"), default=1)
        return rows * self._size(params)

    def _validation(self, params: Params) -> float:
        each = [pace.validation_seconds / self._size(own) for pace, own in self._rehearsed]
        return fmean(each or [0]) * self._size(params)

    def _closing(self, params: Params, training: float) -> float:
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

    def _size(self, params: Params) -> int:
        return self.launch.pretrained.size(params["encoder"])

    @property
    def _has_steps(self) -> bool:
        return any(trial.steps for trial in self.trials)

    @cached_property
    def _rehearsed(self) -> list[tuple[Pace, Params]]:
        heaviest = {params["model"]: params for params in self.launch.heaviest}
        return [(pace, heaviest[pace.model]) for pace in self.launch.paces]

    @cached_property
    def _speed_up(self) -> float:
        """Of work that runs alone, against a trial."""
        plan = self.launch.plan
        return (plan.for_one_task(self.launch.cluster.nodes).cpus / plan.cpus) ** _THREAD_GAIN
