"""Finds the changes in a table's tags that stand out from chance, among all that could have.

A step lasts to the last period, a spell has ended, and a difference sets one group against the others. Each
takes Fisher's exact test, with Bonferroni's correction. Tags are tested as they are, since errors that stay
the same can hide a change but cannot make one.
benchmarks/own_classes/summaries.py measures the power and the false alarms.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

FALSE_ALARMS = 0.1  # at most, for a whole table
# Their parts of that. Spells are many, and would drown the steps, which matter most.
_PARTS = {"step": 0.6, "spell": 0.2, "difference": 0.2}
_NEIGHBOURS, _DATING_PERIODS = 5, 2


class Change(NamedTuple):
    log_chance: float  # a bound on that of finding one as clear in a steady table
    group: int | None  # None is all of them
    periods: range | None  # None in a difference
    is_rise: bool
    among_groups: list[int]  # these two are what was tested, without what had been set aside
    among_periods: list[int]

    def repeats(self, other: "Change") -> bool:
        """In time. A group's few rows may date a change that all share a little differently."""
        mine, its = self.periods or range(0), other.periods or range(0)
        return bool(set(mine) & set(its)) and abs(mine[0] - its[0]) <= _DATING_PERIODS

    def explains(self, other: "Change") -> bool:
        """Whether the `other`, in a series that includes this one's tags, is only its consequence."""
        if not other.periods:
            return self.group == other.group
        return self.group in (None, other.group) and self.is_rise == other.is_rise and self.repeats(other)


def design_effect(is_tagged_R: np.ndarray, cell_R: np.ndarray) -> float:
    """How many rows say as much as one independent row. A review's sentences are neighbours, and alike."""
    rows_R, tags_R = np.bincount(cell_R)[cell_R], np.bincount(cell_R, is_tagged_R)[cell_R]
    residual_R = is_tagged_R - tags_R / rows_R
    # Around their own mean, even independent rows seem a little opposed.
    bias_R, shared = tags_R * (rows_R - tags_R) / rows_R**2 / (rows_R - 1).clip(1), 0.0
    for lag in range(1, _NEIGHBOURS + 1):
        shared += (residual_R[lag:] * residual_R[:-lag] + bias_R[lag:]) @ (cell_R[lag:] == cell_R[:-lag])
    return max(1, 1 + 2 * shared / max(bias_R @ rows_R, 1))


def find_changes(
    tags_GP: np.ndarray, rows_GP: np.ndarray, dated: int, series: int = 1, design: float = 1
) -> Iterator[Change]:
    """In one of so many `series` of G groups and P periods, of which the first `dated` are in order of time.

    A group that stands out is set aside, or it would show again in the whole and in the other groups.
    """
    left = list(range(len(rows_GP)))
    test = _Test.of(rows_GP[:, :dated], series, design)

    def in_time(groups: list[int], name: int | None = None) -> list[Change]:
        found = _in_time(tags_GP[groups, :dated].sum(0), rows_GP[groups, :dated].sum(0), test)
        return [each._replace(group=name, among_groups=groups.copy()) for each in found]

    if len(left) == 1:
        yield from in_time(left)
        return
    own, shared = [in_time([group], group) for group in left], list[Change]()

    def is_part(change: Change, whole: Change) -> bool:
        """It happens then, and its groups move the same way, whatever they were compared with."""
        if not change.repeats(whole):
            return False
        tags_P, rows_P = (each[change.among_groups].sum(0) for each in (tags_GP, rows_GP))
        then, ever = list(whole.periods or ()), whole.among_periods
        is_rise = tags_P[then].sum() * rows_P[ever].sum() > tags_P[ever].sum() * rows_P[then].sum()
        return bool(is_rise == whole.is_rise)

    def is_general(whole: Change) -> bool:
        """Not if half of the groups or fewer show it by themselves, and it is clearer in just those."""
        showing = [group for group in left if any(is_part(each, whole) for each in own[group])]
        rivals = in_time(showing) if len(showing) <= len(left) / 2 else []
        return not any(each.log_chance < whole.log_chance and each.repeats(whole) for each in rivals)

    def untold(changes: list[Change]) -> list[Change]:
        return [each for each in changes if not any(is_part(each, whole) for whole in shared)]

    while left:
        found = [each for group in left for each in untold(own[group])]
        everywhere = list(filter(is_general, untold(in_time(left)))) if len(left) > 1 else []
        if len(left) > 1:
            tags_G, rows_G = tags_GP[left].sum(1), rows_GP[left].sum(1)
            # Of two, each differs from the other, and the higher one is named.
            tried = np.argsort(tags_G / rows_G)[len(left) == 2 :]
            log_chance, at = test("difference", tags_G[tried], rows_G[tried], tags_G.sum(), rows_G.sum())
            is_rise = bool(tags_G[tried[at]] / rows_G[tried[at]] > tags_G.sum() / rows_G.sum())
            always = list(range(rows_GP.shape[1]))
            found.append(Change(log_chance, left[tried[at]], None, is_rise, left.copy(), always))
        clearest = min(found + everywhere, key=lambda change: change.log_chance, default=None)
        if clearest is None or clearest.log_chance >= math.log(FALSE_ALARMS):
            return
        if clearest.group is None:
            yield clearest
            shared.append(clearest)
        else:
            yield from untold(own[clearest.group]) or [clearest]
            left.remove(clearest.group)


@dataclass(frozen=True)
class _Test:
    factors: dict[str, float]  # Bonferroni's
    design: float

    @classmethod
    def of(cls, rows_GP: np.ndarray, series: int, design: float) -> "_Test":
        groups = len(rows_GP)
        lengths = np.count_nonzero([rows_GP.sum(0), *(rows_GP if groups > 1 else ())], axis=1).clip(1)
        tests = {
            "step": (lengths - 1).sum(),
            "spell": ((lengths - 1) * (lengths - 2) // 2).sum(),
            "difference": groups if groups > 2 else groups - 1,
        }
        whole = sum(part for name, part in _PARTS.items() if tests[name])
        return cls({name: series * tests[name] * whole / _PARTS[name] for name in tests}, design)

    def __call__(
        self, name: str, tags_W: np.ndarray, rows_W: np.ndarray, tags: int, rows: int
    ) -> tuple[float, int]:
        """Of W parts of the rows, the one most unlike the rest: its log chance and its position."""
        at = int((_log_likelihood(tags_W, rows_W) + _log_likelihood(tags - tags_W, rows - rows_W)).argmax())
        log_p = _log_fisher(tags_W[at], rows_W[at], tags, rows)
        return log_p / self.design + math.log(self.factors[name]), at


def _in_time(tags_P: np.ndarray, rows_P: np.ndarray, test: _Test) -> Iterator[Change]:
    """A spell is set aside in its turn, and so is the time before a step, so that the past hides nothing."""
    periods = np.flatnonzero(rows_P)
    while len(periods) > 1:
        tags, rows = (np.append(0, each[periods].cumsum()) for each in (tags_P, rows_P))
        windows_2W, found = np.add(np.triu_indices(len(periods), 1), 1), []
        is_step_W = windows_2W[1] == len(periods)
        for name, (first, end) in ("step", windows_2W[:, is_step_W]), ("spell", windows_2W[:, ~is_step_W]):
            if len(first):
                log_chance, at = test(
                    name, tags[end] - tags[first], rows[end] - rows[first], tags[-1], rows[-1]
                )
                found.append((log_chance, first[at], end[at]))
        log_chance, first, end = min(found)
        if log_chance >= math.log(FALSE_ALARMS):
            return
        is_rise = bool((tags[end] - tags[first]) / (rows[end] - rows[first]) > tags[-1] / rows[-1])
        yield Change(
            log_chance, None, range(periods[first], periods[end - 1] + 1), is_rise, [], periods.tolist()
        )
        periods = periods[first:] if end == len(periods) else np.delete(periods, slice(first, end))


def _log_likelihood(tags: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return xlogy(tags, tags / rows) + xlogy(rows - tags, 1 - tags / rows)


def _log_fisher(tags: int, rows: int, all_tags: int, all_rows: int) -> float:
    """Two-sided. A large table's chances are too small for a float, and SciPy's logarithm is slow."""
    counts = np.arange(max(0, rows + all_tags - all_rows), min(rows, all_tags) + 1)
    cells = (counts, rows - counts, all_tags - counts, all_rows - rows - all_tags + counts)
    weights = -gammaln(np.add(cells, 1)).sum(0)
    fewer, more, every = map(np.logaddexp.reduce, (weights[counts <= tags], weights[counts >= tags], weights))
    return float(math.log(2) + min(fewer, more) - every)
