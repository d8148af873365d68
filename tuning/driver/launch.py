"""What the stages of one launch share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tuning.cluster.plan import Plan
from tuning.cluster.remote import Call, run_calls
from tuning.cluster.shipping import Shipment
from tuning.driver.signals import Interruption
from tuning.record.lock import Guard
from tuning.record.record import Record
from tuning.studies.study import Study
from tuning.worker.workload import Kit


@dataclass(frozen=True)
class Launch:
    study: Study
    record: Record
    plan: Plan
    models: Shipment
    interruption: Interruption
    holds_folder: Guard

    @property
    def kit(self) -> Kit:
        return Kit(self.study, self.plan, self.models.__getitem__, self.record.folder)

    def run(self, works: Sequence[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        """(position in `works`, result) as each ends on a worker."""

        def guard() -> None:
            self.interruption.check()
            self.holds_folder()

        return run_calls(list(map(Call, works)), self.plan, self.study.resources.retries, guard)
