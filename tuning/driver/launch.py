"""What the stages of one launch share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ray

from tuning.cluster.nodes import live_nodes
from tuning.cluster.plan import Plan
from tuning.cluster.shipping import Shipment
from tuning.cluster.waiting import Starvation
from tuning.record.lock import Guard
from tuning.record.record import Record
from tuning.studies.study import Study
from vhaf.errors import VhafError, first_line


@dataclass(frozen=True)
class Launch:
    study: Study
    record: Record
    plan: Plan
    models: Shipment
    guard: Guard  # raises when the launch must stop

    @property
    def width(self) -> int:
        """How many tasks can run at once just now."""
        return max(1, min(self.plan.concurrent, self.plan.slots(live_nodes())))

    def run_tasks(
        self, task: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """(position in `calls`, result) as each ends. With a trial's resources, none runs on a bare head."""
        options = {
            "num_cpus": self.plan.cpus,
            "num_gpus": self.plan.gpus,
            "max_retries": self.study.resources.retries,
        }
        remote: Any = ray.remote(task)
        waiting = list(enumerate(calls))
        running: dict[Any, int] = {}
        starvation = Starvation(self.plan)
        while waiting or running:
            while waiting and len(running) < self.plan.concurrent:
                position, arguments = waiting.pop(0)
                running[remote.options(**options).remote(*arguments)] = position
            ready, _ = ray.wait(list(running), timeout=1)
            self.guard()
            starvation.check(starved=not ready and not self.plan.usable(live_nodes()))
            for reference in ready:
                try:
                    result = ray.get(reference)
                except ray.exceptions.RayError as error:
                    raise VhafError(
                        f"a worker failed: {first_line(getattr(error, 'cause', None) or error)}"
                    ) from None
                yield running.pop(reference), result
