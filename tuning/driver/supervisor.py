"""The driver's side of the trials: which runs next, what is recorded, and when the search must halt."""

import time
from collections import deque
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from tuning.cluster.nodes import live_nodes
from tuning.cluster.waiting import Starvation
from tuning.driver.agenda import Agenda
from tuning.driver.launch import Launch
from tuning.driver.progress import Progress
from tuning.driver.scheduler import Scheduler
from tuning.record.entries import Trial, now
from tuning.redaction import redact
from tuning.terminal import say
from tuning.worker.trial import Report
from vhaf.errors import VhafError, first_line

_FAILURES_TO_GIVE_UP = 4
_RECOUNT_SECONDS = 5


def all_failed(trials: list[Trial]) -> VhafError:
    last = max(trials, key=lambda trial: trial.ended or 0)
    return VhafError(f"all {len(trials)} trials failed; trial {last.number} {last.state}: {last.error}")


class Supervisor(tune.Callback):
    def __init__(self, launch: Launch, agenda: Agenda, progress: Progress) -> None:
        study, record, plan = launch.study, launch.record, launch.plan
        self._study, self._record, self._plan, self._guard = study, record, plan, launch.guard
        self._agenda, self._progress = agenda, progress
        self.scheduler = Scheduler(study.asha, record.searched, self._is_out_of_time)
        self.space_is_exhausted = False
        self._count = self._count_at_launch = len(record.trials)
        self._unfinished = deque(agenda.unfinished)
        self._live: dict[int, Any] = {}  # number → Tune's trial, once it has a worker
        self._clock_started: float | None = None
        self._seconds_before = record.search.seconds
        self._starvation = Starvation(plan)
        self._limit, self._recounted = plan.live_limit(live_nodes()), time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its parts for a restore that the record makes needless

    @property
    def seconds(self) -> float:
        """Of the time budget. The clock starts with the first worker, so waiting for nodes is free."""
        if not (self._clock_started and self._agenda.is_search):
            return self._seconds_before
        return self._seconds_before + time.monotonic() - self._clock_started

    def _is_out_of_time(self) -> bool:
        limit = self._study.budget.time
        return self._agenda.is_search and limit is not None and self.seconds >= limit

    def next_config(self) -> dict[str, int] | str | None:
        """Unfinished trials come first. None asks Tune to come back later."""
        has_room = self._count - self._count_at_launch < self._agenda.room
        if self._is_out_of_time() or not (self._unfinished or has_room):
            return Searcher.FINISHED
        if len(self._live) >= self._limit:
            return None
        if self._unfinished:
            trial = self._record.trial(self._unfinished.popleft()).but(state="running", ended=None)
        elif proposed := self._agenda.propose():
            trial = proposed.but(number=self._count)
            self._count += 1
        else:
            self.space_is_exhausted = True
            return Searcher.FINISHED
        self._save(trial)
        self._live[trial.number] = None
        return {"number": trial.number}

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._clock_started = self._clock_started or time.monotonic()
        self._live[trial.config["number"]] = trial
        self._progress.started(self._record.trial(trial.config["number"]))

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: Any, **info: Any
    ) -> None:
        report: Report = result.pop("report")
        if report.trial is None:
            raise Halt(VhafError(str(report.storage_error)))
        updated = report.trial
        if result["done"] and not updated.has_ended:
            updated = updated.but(
                state="pruned" if updated.number in self.scheduler.pruned else "interrupted"
            )
        self._accept(updated)

    def on_trial_recover(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        say(f"Trial {trial.config['number']} lost its worker, and goes on from its last step")

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        error = trial.get_pickled_error() or trial.get_error()
        text = str(error)
        cause = (
            "out of memory"
            if "running low on memory" in text
            else first_line(getattr(error, "cause", None) or error)
        )
        self._accept(
            self._record.trial(trial.config["number"]).but(
                state="failed",
                error=redact(f"its worker died {trial.num_failures} times: {cause}"),
                traceback=redact(text),
            )
        )

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        try:
            self._guard()
            running = any(trial and trial.status == trial.RUNNING for trial in self._live.values())
            self._starvation.check(starved=bool(self._live) and not running)
            if time.monotonic() - self._recounted > _RECOUNT_SECONDS:
                self._limit, self._recounted = self._plan.live_limit(live_nodes()), time.monotonic()
                self._record.update_search(seconds=self.seconds)
        except VhafError as error:
            raise Halt(error) from None

    def _accept(self, trial: Trial) -> None:
        if trial.state != "running":
            trial = trial.but(ended=now())
            del self._live[trial.number]
        self._save(trial)
        self._progress.advanced(trial)
        if trial.has_failed and not self._record.leader:
            # The first of this launch, not any: trials that fail end sooner than those that work.
            enough = max(_FAILURES_TO_GIVE_UP, self._limit)
            first = self._record.trials[self._count_at_launch :][:enough]
            if len(first) == enough and all(each.has_failed for each in first):
                raise Halt(all_failed([each for each in self._record.trials if each.has_failed]))

    def _save(self, trial: Trial) -> None:
        try:
            self._guard()
            self._record.save_trial(trial)
        except VhafError as error:
            raise Halt(error) from None


class Halt(BaseException):
    """Carries an error out of Tune's loop, which would wrap an ordinary one or blame a trial for it."""


class NextTrial(Searcher):
    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__()
        self._supervisor = supervisor

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def suggest(self, trial_id: str) -> Any:
        return self._supervisor.next_config()

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The sampler learns of it from the record."""

    def save(self, checkpoint_path: str) -> None:
        """The record is the only state."""
