"""Which trials one Tuner runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal, Self

from tuning.driver.first_rung import floors, promising_encoders
from tuning.driver.launch import Launch
from tuning.driver.sampler import Sampler
from tuning.driver.timetable import Timetable
from tuning.record.entries import Trial, now
from tuning.record.record import Record

End = Literal["time", "noise", "space"]  # why no further trial begins

_TRIALS_BEFORE_GIVING_UP, _FINISHED_BEFORE_GIVING_UP = 12, 4


def is_futile(trials: Sequence[Trial]) -> bool:
    """Whether even a lucky trial, two deviations above the finished ones' mean, would lead by mere noise."""
    finished = [trial.best for trial in trials if trial.state == "finished"]
    if len(finished) < _FINISHED_BEFORE_GIVING_UP:
        return False
    scores = [step.score for step in finished]
    return fmean(scores) + 2 * stdev(scores) - max(scores) < fmean(step.noise for step in finished)


@dataclass(frozen=True)
class Agenda:
    unfinished: list[int]
    room: int  # for new trials
    propose: Callable[[list[Trial]], Trial | End]  # after these; it is not yet numbered
    is_search: bool  # only then do ASHA and the time budget stop trials
    is_repair: bool = False  # of steps whose files were lost, which the time budget has paid for
    floors: Mapping[bool, float] | None = None

    @classmethod
    def of_search(cls, launch: Launch, record: Record, sampler: Sampler) -> Self:
        study, before = launch.study, len(record.searched)
        encoders = promising_encoders(launch, record)

        def propose(trials: list[Trial]) -> Trial | End:
            searched = [trial for trial in trials if trial.is_searched]
            may_give_up = study.kind.keeps_incumbent and len(searched) >= before + _TRIALS_BEFORE_GIVING_UP
            if may_give_up and study.budget.time and is_futile(searched):
                return "noise"
            timetable = Timetable(launch, searched)
            fitting = [name for name in encoders if not searched or timetable.has_room({"encoder": name})]
            if not fitting:
                return "time"
            params = sampler.choose(searched, fitting)
            return Trial(number=-1, params=params, seed=study.seed, started=now()) if params else "space"

        unfinished = [trial.number for trial in record.searched if not trial.has_ended]
        room = study.budget.trials - before
        return cls(unfinished, room, propose, is_search=True, floors=floors(launch, record.search.frozen))

    @classmethod
    def of_list(cls, trials: Sequence[Trial]) -> Self:
        """Those with a negative number are new."""
        new = [trial for trial in trials if trial.number < 0]
        unfinished = [trial.number for trial in trials if trial.number >= 0 and not trial.has_ended]
        return cls(unfinished, len(new), lambda _: new.pop(0).but(started=now()), is_search=False)

    @property
    def has_work(self) -> bool:
        return bool(self.unfinished) or self.room > 0
