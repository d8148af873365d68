"""Which trials one Tuner runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from tuning.driver.sampler import Sampler
from tuning.record.entries import Trial, now
from tuning.record.record import Record
from tuning.studies.study import Study


@dataclass(frozen=True)
class Agenda:
    unfinished: list[int]
    room: int  # for new trials
    propose: Callable[[list[Trial]], Trial | None]  # after these; not yet numbered, and None at the end
    is_search: bool  # only then do ASHA and the time budget stop trials
    is_repair: bool = False  # of steps whose files were lost, which the time budget has paid for
    untrained: float | None = None  # the score to beat

    @classmethod
    def of_search(cls, record: Record, study: Study, sampler: Sampler) -> Self:
        def propose(trials: list[Trial]) -> Trial | None:
            params = sampler.choose([trial for trial in trials if trial.is_searched])
            return Trial(number=-1, params=params, seed=study.seed, started=now()) if params else None

        unfinished = [trial.number for trial in record.searched if not trial.has_ended]
        return cls(unfinished, study.budget.trials - len(record.searched), propose, is_search=True)

    @classmethod
    def of_list(cls, trials: Sequence[Trial]) -> Self:
        """Those with a negative number are new."""
        new = [trial for trial in trials if trial.number < 0]
        unfinished = [trial.number for trial in trials if trial.number >= 0 and not trial.has_ended]
        return cls(unfinished, len(new), lambda _: new.pop(0).but(started=now()), is_search=False)

    @property
    def has_work(self) -> bool:
        return bool(self.unfinished) or self.room > 0
