"""Spreads work over the GPUs.

Ray puts a share on the fullest card that has room for it, and cannot be told which card to take. So the
shares are made just large enough to need every card.
"""

import math
import time
from collections.abc import Hashable

import ray

from tuning.cluster.nodes import Node
from tuning.cluster.plan import Plan, one_in

_PATIENCE_SECONDS, _MODEST_SECONDS = 60, 600


class Cards:
    """The share that each live trial or task holds, and the card on which it turned out to be."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._count, self._modest_until = plan, 0, -math.inf
        self.shares: dict[int, float] = {}
        self.places: dict[int, Hashable] = {}

    def recount(self, nodes: list[Node]) -> None:
        self._count = self._plan.with_whole_gpu().slots(nodes)

    def due(self, number: int, at_once: int) -> float:
        """Its share as one of so many. There are two sizes only, since more would leave gaps on the cards."""
        least = self._plan.gpus
        if not 0 < least <= 1 / 2 or min(self._count, self._plan.concurrent) < 2 or self.is_modest:
            return least
        each = math.ceil(at_once / self._count)
        whole = [other for other, share in self.shares.items() if share == 1 and other != number]
        shared = {place for other, place in self.places.items() if other not in whole}
        left = self._count - len(whole) - 1  # for the rest, if it takes a whole card
        if len(shared) <= left and at_once - len(whole) - 1 <= each * left:
            return 1
        return max(least, one_in(each))

    def has_waited(self, number: int, seconds: float) -> None:
        """Other jobs may hold a part of every card. For a while, shares are then the least that will do."""
        if self.shares[number] > self._plan.gpus and seconds > min(_PATIENCE_SECONDS, self._plan.wait / 2):
            self._modest_until = time.monotonic() + _MODEST_SECONDS

    @property
    def is_modest(self) -> bool:
        return time.monotonic() < self._modest_until

    def release(self, number: int) -> None:
        self.shares.pop(number, None)
        self.places.pop(number, None)

    def should_move(self, number: int, at_once: int) -> bool:
        """Whether it shares its card while another one idles."""
        places = list(self.places.values())
        if places.count(self.places.get(number)) < 2 or self.due(number, at_once) <= self.shares[number]:
            return False
        busy = len(set(places)) + len(self.shares) - len(places)  # one that is starting may take a card
        not_held_by_other_jobs = ray.available_resources().get("GPU", 0) + sum(self.shares.values())
        return busy < min(self._count, round(not_held_by_other_jobs))
