"""All that `vhaf summary` says of a table, as its JSON has it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vhaf.metrics.changes import Change, design_effect, find_changes
from vhaf.metrics.shares import Errors, Share
from vhaf.prediction.opinions import BLANK, KINDS, Opinions, is_kind

# Praise is not tested: complaints that the model takes for praise would show as a rise in it.
_TESTED = ("criticised", "mentioned")


class Counts:
    """The tags of K kinds and N aspects, in G groups and P periods. Without `errors`, shares are of tags."""

    def __init__(self, opinions: Opinions, errors: Errors | None = None) -> None:
        self._opinions, self._errors = opinions, errors
        self.groups, group_R = _numbered(opinions.groups or [BLANK] * len(opinions.texts))
        self.periods, period_R = _numbered(opinions.periods or [BLANK] * len(opinions.texts))
        self._dated = len(self.periods) - (BLANK in self.periods)
        shape, self._cell_R = (len(self.groups), len(self.periods)), group_R * len(self.periods) + period_R

        def counted(cells: np.ndarray) -> np.ndarray:
            return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

        self._rows_GP = counted(self._cell_R)
        self._tags_KGPN = np.array(
            [
                np.stack([counted(self._cell_R[is_kind(own, kind)]) for own in opinions.tags_RN.T], -1)
                for kind in KINDS
            ]
        )

    def summary(self) -> dict[str, Any]:
        opinions, tags_KGPN, rows_GP = self._opinions, self._tags_KGPN, self._rows_GP
        (whole,) = self._parts(tags_KGPN.sum((1, 2))[:, None], rows_GP.sum()[None])

        def complaints(name: str) -> tuple[bool, float, int]:
            own, mentions = (whole["aspects"][name][kind] for kind in _TESTED)
            share = own["rows"] if own["share"] is None else own["share"]
            return own["share"] is None, -share, -mentions["rows"]

        order = sorted(opinions.aspects, key=complaints)

        def listed(keys: list[dict[str, str]], parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return [
                key | {"rows": part["rows"], "aspects": {name: part["aspects"][name] for name in order}}
                for key, part in zip(keys, parts, strict=True)
            ]

        by_group, by_period = [], []
        if opinions.groups:
            keys = [{"group": name} for name in self.groups]
            by_group = listed(keys, self._parts(tags_KGPN.sum(2), rows_GP.sum(1)))
        if opinions.periods:
            keys = [{"period": name} for name in self.periods]
            by_period = listed(keys, self._parts(tags_KGPN.sum(1), rows_GP.sum(0)))
        cells = by_group or by_period
        if by_group and by_period:
            keys = [{"group": self.groups[g], "period": self.periods[p]} for g, p in np.argwhere(rows_GP)]
            cells = listed(keys, self._parts(tags_KGPN[:, rows_GP > 0], rows_GP[rows_GP > 0]))
        return listed([{}], [whole])[0] | {
            "changes": self.changes(),
            "model_errors": self._model_errors(),
            "by_group": by_group,
            "by_period": by_period,
            "groups": sorted(cells, key=lambda each: (each.get("group"), each.get("period"))),
            "examples": {name: {kind: opinions.examples(name, kind) for kind in KINDS[1:]} for name in order},
            "columns": dict(opinions.columns),
            "notes": list(opinions.notes),
        }

    def changes(self) -> list[dict[str, Any]]:
        """Rises that go on come first, then other changes in time, then differences between groups."""
        series = [(kind, n) for n in range(len(self._opinions.aspects)) for kind in _TESTED]
        series = [each for each in series if self._tags_GP(*each).any()]
        found: dict[tuple[str, int], list[Change]] = {}
        for kind, n in series:
            design = design_effect(is_kind(self._opinions.tags_RN[:, n], kind), self._cell_R)
            own = find_changes(self._tags_GP(kind, n), self._rows_GP, self._dated, len(series), design)
            # More complaints are more mentions too.
            told = found.get(("criticised", n), [])
            found[kind, n] = [each for each in own if not any(one.explains(each) for one in told)]

        def rank(change: dict[str, Any]) -> tuple[bool, bool, int, float]:
            goes_on = change["is_rise"] and not change["until"]
            return not change["since"], not goes_on, _TESTED.index(change["kind"]), change["chance"]

        return sorted((self._described(*key, each) for key, own in found.items() for each in own), key=rank)

    def _tags_GP(self, kind: str, n: int) -> np.ndarray:
        return self._tags_KGPN[KINDS.index(kind), ..., n]

    def _described(self, kind: str, n: int, change: Change) -> dict[str, Any]:
        aspect, periods = self._opinions.aspects[n], change.periods
        inside_GP, outside_GP = sides = self._sides(change)
        tags_K2N = np.stack([self._tags_KGPN[:, each].sum(1) for each in sides], 1)
        parts = self._parts(tags_K2N, np.array([self._rows_GP[each].sum() for each in sides]))
        changed, usual = (part["aspects"][aspect][kind] | {"of": part["rows"]} for part in parts)
        has_ended = periods and outside_GP[:, periods[-1] :].any()
        among_R = (inside_GP if change.is_rise else outside_GP).ravel()[self._cell_R]
        return {
            "aspect": aspect,
            "kind": kind,
            "group": None if change.group is None else self.groups[change.group],
            "since": self.periods[periods[0]] if periods else None,
            "until": self.periods[periods[-1]] if periods and has_ended else None,
            "is_rise": change.is_rise,
            "usual": usual,
            "changed": changed,
            "chance": math.exp(change.log_chance),
            "examples": self._opinions.examples(aspect, kind, among_R),
        }

    def _sides(self, change: Change) -> tuple[np.ndarray, np.ndarray]:
        """[G, P] each: the cells that have changed, and those that they are compared with."""
        group_GP, period_GP = np.indices(self._rows_GP.shape)
        tested_GP = np.isin(group_GP, change.among_groups) & np.isin(period_GP, change.among_periods)
        tested_GP &= self._rows_GP > 0
        inside_GP = np.isin(period_GP, change.periods) if change.periods else group_GP == change.group
        return tested_GP & inside_GP, tested_GP & ~inside_GP

    def _parts(self, tags_KCN: np.ndarray, rows_C: np.ndarray) -> list[dict[str, Any]]:
        share = (
            self._errors.corrected(tags_KCN, rows_C) if self._errors else Share.of(tags_KCN, rows_C[:, None])
        )

        def figures(rows: float, mean: float, low: float, high: float) -> dict[str, Any]:
            return {"rows": int(rows), "share": None if math.isnan(mean) else mean, "low": low, "high": high}

        values_CNK4 = np.stack([tags_KCN, *share], -1).transpose(1, 2, 0, 3).tolist()
        return [
            {
                "rows": rows,
                "aspects": {
                    name: {kind: figures(*own) for kind, own in zip(KINDS, values_K4, strict=True)}
                    for name, values_K4 in zip(self._opinions.aspects, values_NK4, strict=True)
                },
            }
            for rows, values_NK4 in zip(rows_C.tolist(), values_CNK4, strict=True)
        ]

    def _model_errors(self) -> dict[str, Any] | None:
        if not self._errors:
            return None
        rows_K3N, tagged_K3N = self._errors.rows_K3N, self._errors.tagged_K3N
        return {
            "rows": int(rows_K3N.sum(1).max()),
            "aspects": {
                name: {
                    kind: {
                        "rows": int(rows_K3N[k, 0, n]),
                        "found": int(tagged_K3N[k, 0, n]),
                        "wrongly_tagged": int(tagged_K3N[k, 1:, n].sum()),
                    }
                    for k, kind in enumerate(KINDS)
                }
                for n, name in enumerate(self._opinions.aspects)
            },
        }


def _numbered(keys: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct ones, sorted, with the blank one last; and [R], where each stands among those."""
    names = sorted(set(keys), key=lambda name: (name == BLANK, name))
    position = {name: at for at, name in enumerate(names)}
    return names, np.array([position[key] for key in keys])
