"""Spreads work over the GPUs.

Ray puts a share on the fullest card that has room for it, and cannot be told which card to take. So the
shares are made just large enough to need every card.
"""

import math
from collections.abc import Hashable

import ray

from tuning.cluster.nodes import Node
from tuning.cluster.plan import Plan, one_in


class Cards:
    """The share that each live trial or task holds, and the card on which it turned out to be."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._count = plan, 0
        self.shares: dict[int, float] = {}
        self.places: dict[int, Hashable] = {}

    def recount(self, nodes: list[Node]) -> None:
        self._count = self._plan.with_whole_gpu().slots(nodes)

    def due(self, number: int, at_once: int) -> float:
        """Its share as one of so many. There are two sizes only, since more would leave gaps on the cards."""
        least = self._plan.gpus
        if not 0 < least <= 1 / 2 or min(self._count, self._plan.concurrent) < 2:
            return least
        each = math.ceil(at_once / self._count)
        whole = [other for other, share in self.shares.items() if share == 1 and other != number]
        shared = {place for other, place in self.places.items() if other not in whole}
        left = self._count - len(whole) - 1  # for the rest, if it takes a whole card
        if len(shared) <= left and at_once - len(whole) - 1 <= each * left:
            return 1
        return max(least, one_in(each))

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
