"""Waits for the cluster's resources, visibly and not for ever."""

import time

from tuning.cluster.nodes import live_nodes
from tuning.cluster.plan import Plan
from tuning.studies.duration import format_duration
from tuning.terminal import say
from vhaf.errors import VhafError

_FIRST_NOTICE_SECONDS, _NOTICE_SECONDS = 10, 60


class Starvation:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._since: float | None = None
        self._next_notice = 0.0

    def check(self, *, starved: bool) -> None:
        if not starved:
            self._since = None
            return
        if self._since is None:
            self._since, self._next_notice = time.monotonic(), min(_FIRST_NOTICE_SECONDS, self._plan.wait / 2)
        waited, limit = time.monotonic() - self._since, format_duration(self._plan.wait)
        if waited < self._next_notice:
            return
        has_node = bool(self._plan.usable(live_nodes()))
        if waited > self._plan.wait:
            cause = "other work holds the cluster" if has_node else "no node that has them came"
            on_cpu = ", or use the CPU with --set gpus_per_trial=0" * (self._plan.gpus > 0 and not has_node)
            raise VhafError(
                f"waited {limit} for {self._plan.need}, but {cause}; check the cluster's nodes and limits, "
                f"or raise resources.wait{on_cpu}. The same command resumes the search"
            )
        if not has_node or waited > _NOTICE_SECONDS:  # before that, a worker is only starting
            wanted = "a worker" if has_node else "a node"
            say(f"Waiting for {wanted} with {self._plan.need} ({waited:.0f} s of {limit})")
        self._next_notice = min(waited + _NOTICE_SECONDS, self._plan.wait)
