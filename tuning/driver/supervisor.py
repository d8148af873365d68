"""The driver's side of the trials: which runs next, what is recorded, and when the search must halt."""

import re
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ray import tune
from ray.tune.search import Searcher

from tuning.cluster.cards import Cards
from tuning.cluster.nodes import live_nodes
from tuning.cluster.remote import Demand
from tuning.cluster.waiting import Starvation
from tuning.driver.launch import Launch
from tuning.driver.progress import Progress
from tuning.driver.recorder import Recorder
from tuning.driver.sampler import Sampler
from tuning.driver.scheduler import Scheduler
from tuning.driver.time_budget import TimeBudget
from tuning.record.entries import Trial, now, ranked
from tuning.record.record import Record
from tuning.terminal import redact, say
from tuning.worker.trial import Report, Start
from tuning.worker.worker import plan_for
from vhaf.compute.hardware import PIECE_TOKENS
from vhaf.errors import VhafError

_FAILURES_TO_GIVE_UP = 4
_RECOUNT_SECONDS = 5
_WRITING_SECONDS = 120  # after which a trial that moves goes on from an earlier state
_NODE_RAN_OUT = "running low on memory"  # in the words of Ray's memory monitor


def all_failed(trials: list[Trial]) -> VhafError:
    last = max(trials, key=lambda trial: trial.ended or 0)
    return VhafError(f"all {len(trials)} trials failed; trial {last.number} {last.state}: {last.error}")


@dataclass(frozen=True)
class TrialQueue:
    """Which trials one Tuner runs. ASHA and the time budget stop them only where there is a sampler."""

    listed: Sequence[Trial]  # to go on with or, with a negative number, to begin
    sampler: Sampler | None = None  # of further ones, up to the budget
    is_repair: bool = False  # of steps whose files were lost, which the time budget has paid for


class Supervisor(tune.Callback):
    def __init__(
        self, launch: Launch, record: Record, queue: TrialQueue, progress: Progress, recorder: Recorder
    ) -> None:
        self._launch, self._plan, self._interruption = launch, launch.plan, launch.interruption
        self._queue, self._progress, self._recorder = queue, progress, recorder
        self._trials = recorder.latest
        self.scheduler = Scheduler(
            launch.study.asha,
            record.searched,
            self._stops,
            launch.task.floors(record.search.frozen),
            spared=queue.sampler.spared if queue.sampler else (),
            spares_each_model=len(launch.study.search_space.models) > 1,
            prunes=bool(queue.sampler),
            withdraws=self._withdraws,
        )
        self.end: Literal["time", "space"] | None = None  # why no further trial begins
        self._count_at_launch = len(self._trials)
        self._waiting = deque(trial for trial in queue.listed if not trial.has_ended)
        self._live: dict[int, Any] = {}  # number → Tune's trial, once it has a worker
        self._moving: dict[int, float] = {}  # to an idle card: number → when it left its own
        self._starvation, self._cards = Starvation(self._plan), Cards(self._plan)
        # Trials share a GPU for lack of others, unless the study has stated their share.
        is_stated = launch.study.resources.gpus_per_trial not in (None, "fit")
        self._demand = Demand(self._plan if is_stated else self._plan.with_whole_gpu())
        self._crowded = 0  # how often a node has run out of memory
        self._recount()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its parts for a restore that the record makes needless

    @property
    def _budget(self) -> TimeBudget:
        return TimeBudget(self._launch, [each for each in self._trials.values() if each.is_searched])

    def _goes_on(self, trial: Trial) -> bool:
        is_timed = self._queue.sampler and self._launch.study.budget.time
        return not is_timed or self._budget.goes_on(trial)

    @property
    def _unfinished(self) -> int:
        """The trials that live or are still to come."""
        count, queue = len(self._live) + len(self._waiting), self._queue
        if self.end or not queue.sampler or queue.is_repair:
            return count
        return count + max(0, self._launch.study.budget.trials - len(self._budget.trials))

    def _share(self, trial: Trial) -> float:
        """Of a GPU, for a live trial if it began now."""
        due = self._cards.due(trial.number, min(self._limit, self._unfinished)) if self._plan.gpus else 0
        return max(due, plan_for(trial, self._plan).gpus)

    def _stops(self, result: dict[str, Any]) -> bool:
        """For lack of time, or to move. It moves after a step that saved its state, and so loses nothing."""
        trial: Trial = result["report"].trial
        if not self._goes_on(trial):
            return True
        if card := result.get("card"):
            self._cards.places[trial.number] = card
            has_saved = trial.resume != self._trials[trial.number].resume
            if has_saved and self._cards.should_move(trial.number, min(self._limit, self._unfinished)):
                self._moving[trial.number] = time.monotonic()
        return trial.number in self._moving

    def _withdraws(self, pending: Any, waited: float) -> bool:
        """While it waited for a worker, its time may have run out, or the card for its share have gone."""
        trial = self._trials[pending.config["number"]]
        self._cards.has_waited(trial.number, waited)
        is_in_time = self._queue.is_repair or self._goes_on(trial)
        if is_in_time and self._share(trial) >= pending.config["start"].gpus:
            return False
        self._queue_again(trial)
        return True

    def _queue_again(self, trial: Trial) -> None:
        self._waiting.appendleft(trial)
        self._release(trial.number)

    def _release(self, number: int) -> None:
        del self._live[number]
        self._cards.release(number)

    def next_config(self) -> dict[str, Any] | str | None:
        """None asks Tune to come back later. While a trial lives, it may yet ask to start again."""
        for number, since in list(self._moving.items()):
            if self._recorder.is_written(number) or time.monotonic() - since > _WRITING_SECONDS:
                del self._moving[number]
                self._queue_again(self._recorder.rewind(number))
        if len(self._live) >= self._limit:
            return None
        if not (trial := self._next_trial()):
            return None if self._live else Searcher.FINISHED
        self._recorder.add(trial)
        self._live[trial.number] = None
        share = self._cards.shares[trial.number] = self._share(trial)
        return {"number": trial.number, "start": Start(trial, share)}

    def _next_trial(self) -> Trial | None:
        while self._waiting:
            if (trial := self._waiting.popleft()).number < 0:
                return trial.but(number=len(self._trials), started=now())
            if self._queue.is_repair or self._goes_on(trial):
                return trial.but(state="running", ended=None, test={})
            self._recorder.add(trial.but(state="paused", ended=trial.ended or now()))
        study, sampler, budget = self._launch.study, self._queue.sampler, self._budget
        if self.end or not sampler or self._queue.is_repair or len(budget.trials) >= study.budget.trials:
            return None
        encoders = budget.encoders(sampler.spared)
        if not (params := encoders and sampler.choose(budget.trials, encoders)):
            self.end = "space" if encoders == self._launch.encoders else "time"
            return None
        return Trial(number=len(self._trials), params=params, seed=study.seed, started=now())

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._live[trial.config["number"]] = trial
        self._progress.started(self._trials[trial.config["number"]])

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: Any, **info: Any
    ) -> None:
        report: Report = result.pop("report")
        if (updated := report.trial) is None:
            raise Halt(VhafError(str(report.problem)))
        if report.wants_restart:
            self._after_running_out(updated)
            self._queue_again(updated)
        elif updated.number in self._moving:
            self._accept(updated)
            del self._cards.places[updated.number]
            say(f"Trial {updated.number} moves to a GPU that has come free")
        elif result["done"] and not updated.has_ended:
            self._accept(updated.but(state="pruned" if updated.number in self.scheduler.pruned else "paused"))
        else:
            self._accept(updated)

    def on_trial_recover(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        safe = self._recorder.rewind(trial.config["number"])
        if _NODE_RAN_OUT in _last_failure(trial):
            self._crowded += 1
            self._after_running_out(safe := safe.but(ran_out=min(safe.ran_out + 1, len(PIECE_TOKENS))))
        else:
            say(f"Trial {safe.number} lost its worker, and goes on from its last step")
        self._cards.places.pop(safe.number, None)
        trial.config["start"] = Start(safe, self._cards.shares[safe.number])

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        text = _last_failure(trial)
        raised = re.findall(r"^[\w.]+Error: .*", text, re.MULTILINE) or text.splitlines()[:1]
        cause = "out of memory" if _NODE_RAN_OUT in text else raised[-1]
        self._accept(
            self._recorder.rewind(trial.config["number"]).but(
                state="failed",
                error=redact(f"its worker died {trial.num_failures} times: {cause}"),
                traceback=redact(text),
            )
        )

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        try:
            self._interruption.check()
            self._recorder.check()
            running = any(trial and trial.status == trial.RUNNING for trial in self._live.values())
            self._starvation.check(starved=bool(self._live) and not running)
            if time.monotonic() - self._recounted > _RECOUNT_SECONDS:
                self._recount()
        except VhafError as error:
            raise Halt(error) from None

    def ask_for_no_nodes(self) -> None:
        self._demand.ask_for(0, [])

    def _recount(self) -> None:
        nodes = live_nodes()
        self._limit = max(1, self._plan.room(nodes) - self._crowded)
        self._cards.recount(nodes)
        self._demand.ask_for(min(self._plan.concurrent, self._unfinished), nodes)
        self._recorder.seconds, self._recounted = self._launch.clock.seconds, time.monotonic()

    def _after_running_out(self, trial: Trial) -> None:
        remedy = "with a whole GPU" if plan_for(trial, self._plan) != self._plan else "in smaller pieces"
        say(f"Trial {trial.number} ran out of memory, and goes on {remedy}")
        self._recorder.add(trial)

    def _accept(self, trial: Trial) -> None:
        if trial.state != "running":
            trial = trial.but(ended=now())
            self._release(trial.number)
        self._recorder.add(trial)
        self._progress.advanced(trial)
        if trial.has_failed and not ranked(trials := list(self._trials.values())):
            # The first of this launch, not any: trials that fail end sooner than those that work.
            enough = max(_FAILURES_TO_GIVE_UP, self._limit)
            first = trials[self._count_at_launch :][:enough]
            if len(first) == enough and all(each.has_failed for each in first):
                raise Halt(all_failed([each for each in trials if each.has_failed]))


def _last_failure(trial: Any) -> str:
    """Tune keeps all of a trial's failures in one text, each under a heading."""
    failures = Path(trial.error_file).read_text(errors="replace")
    return re.split(r"Failure # \d+ .*\n", failures)[-1].strip() or "no cause was given"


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
