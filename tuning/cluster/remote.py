"""Work outside the trials as Ray tasks. Each asks for a trial's resources, so none runs on a bare head."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import ray

from tuning.cluster.cards import Cards
from tuning.cluster.nodes import Node, live_nodes
from tuning.cluster.plan import Plan
from tuning.cluster.waiting import Starvation
from vhaf.errors import InputError, VhafError, first_line

_RECOUNT_SECONDS = 5


@dataclass(frozen=True)
class Call:
    work: Callable[[], Any]
    among: Sequence[Node] = ()  # empty for any node


def run_calls(
    calls: Sequence[Call], plan: Plan, retries: int, guard: Callable[[], None], patience: float = math.inf
) -> Iterator[tuple[int, Any]]:
    """(position in `calls`, result) as each ends.

    Calls that have still not begun `patience` seconds after the latest result are left out.
    """
    # A process keeps its GPU memory until it ends, and Ray sees to that only for GPUs named in `ray.remote`.
    task: Any = ray.remote(max_calls=1 if plan.gpus else 0)(_announced)
    cards, nodes = Cards(plan), live_nodes()
    cards.recount(nodes)
    waiting, sent, begun = list(enumerate(calls)), dict[Any, int](), set[Any]()
    starvation, deadline = Starvation(plan), math.inf
    has_node, counted = True, time.monotonic()
    room, limit = plan.room(nodes), plan.live_limit(nodes)
    asked: dict[int, float] = {}  # when each call was sent
    while waiting or sent:
        for stream in sent.keys() - begun:
            cards.has_waited(position := sent[stream], time.monotonic() - asked[position])
            if cards.is_modest and cards.shares[position] > plan.gpus:
                ray.cancel(stream)
                cards.release(sent.pop(stream))
                waiting.insert(0, (position, calls[position]))
        while waiting and len(sent) < limit:
            position, call = waiting.pop(0)
            at_once = min(room, len(sent) + 1 + len(waiting))
            cards.shares[position] = cards.due(position, at_once)
            needs = _needs(replace(plan, gpus=cards.shares[position]), call.among)
            placed = task.options(max_retries=retries, **needs)
            sent[placed.remote(call.work)], asked[position] = position, time.monotonic()
        ready, _ = ray.wait(list(sent), timeout=0.5)
        guard()
        for stream in ready:
            result = _next_of(stream)
            begun ^= {stream}
            if stream not in begun:
                deadline = time.monotonic() + patience
                cards.release(sent[stream])
                yield sent.pop(stream), result
        if not begun and time.monotonic() > deadline:
            for stream in sent:
                ray.cancel(stream)
            return
        if time.monotonic() - counted > _RECOUNT_SECONDS:
            has_node, counted = bool(plan.usable(live_nodes())), time.monotonic()
        starvation.check(starved=bool(sent) and not (ready or (begun and has_node)))


class Demand:
    """Tasks that do nothing. While they wait, an autoscaler adds nodes for them.

    Ray's `request_resources` would outlive a driver that is killed, and keep the nodes up for good.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._waiting = plan, list[Any]()

    def ask_for(self, places: int, nodes: list[Node]) -> None:
        """So many in all, of which these nodes have some."""
        lacking = max(0, places - self._plan.slots(nodes)) if self._plan.autoscaling else 0
        if self._waiting:
            _, self._waiting = ray.wait(self._waiting, num_returns=len(self._waiting), timeout=0)
        while len(self._waiting) > lacking:
            ray.cancel(self._waiting.pop())
        if more := lacking - len(self._waiting):
            task: Any = ray.remote(lambda: None).options(**_needs(self._plan))
            self._waiting += [task.remote() for _ in range(more)]


def _announced(work: Callable[[], Any]) -> Iterator[Any]:
    """Its first word tells a task that runs from one that waits for resources."""
    yield None
    yield work()


def _needs(plan: Plan, among: Sequence[Node] = ()) -> dict[str, Any]:
    nodes = {"ray.io/node-id": f"in({','.join(node.id for node in among)})"} if among else {}
    return {
        "num_cpus": plan.cpus,
        "num_gpus": plan.gpus,
        "resources": plan.custom_resources,
        "label_selector": {**plan.labels, **nodes},
    }


def _next_of(stream: Any) -> Any:
    try:
        return ray.get(next(stream))
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        if isinstance(cause, InputError):
            raise InputError(str(cause)) from None
        raise VhafError(f"a worker failed: {first_line(cause)}") from None
