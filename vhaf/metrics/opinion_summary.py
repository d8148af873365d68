"""All that `vhaf summary` says of a table, as its JSON has it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vhaf.metrics.changes import design_effect, find_changes
from vhaf.metrics.shares import Errors, Share
from vhaf.prediction.opinions import BLANK, KINDS, Opinions, is_kind

# Praise is not tested: complaints that the model takes for praise would show as a rise in it.
_TESTED = ("criticised", "mentioned")


class Counts:
    """The tags of K kinds and N aspects, in G groups and P periods. Without `errors`, shares are of tags."""

    def __init__(self, opinions: Opinions, errors: Errors | None = None) -> None:
        self._opinions, self._errors = opinions, errors
        self.groups, self._group_R = _numbered(opinions.groups or [BLANK] * len(opinions.texts))
        self.periods, self._period_R = _numbered(opinions.periods or [BLANK] * len(opinions.texts))
        self._dated = len(self.periods) - (BLANK in self.periods)
        shape, cell_R = (
            (len(self.groups), len(self.periods)),
            self._group_R * len(self.periods) + self._period_R,
        )

        def counted(cells: np.ndarray) -> np.ndarray:
            return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

        self._rows_GP = counted(cell_R)
        self._tags_KGPN = np.array(
            [
                np.stack([counted(cell_R[is_kind(own, kind)]) for own in opinions.tags_RN.T], -1)
                for kind in KINDS
            ]
        )

    def summary(self) -> dict[str, Any]:
        opinions, tags_KGPN, rows_GP = self._opinions, self._tags_KGPN, self._rows_GP
        (whole,) = self._parts(tags_KGPN.sum((1, 2))[:, None], rows_GP.sum()[None])

        def complaints(name: str) -> tuple[bool, float]:
            own = whole["aspects"][name]["criticised"]
            return own["share"] is None, -(own["rows"] if own["share"] is None else own["share"])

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
            "changes": list(self.changes()),
            "model_errors": self._model_errors(),
            "by_group": by_group,
            "by_period": by_period,
            "groups": sorted(cells, key=lambda each: (each.get("group"), each.get("period"))),
            "examples": {name: {kind: opinions.examples(name, kind) for kind in KINDS[1:]} for name in order},
            "columns": dict(opinions.columns),
            "notes": list(opinions.notes),
        }

    def changes(self) -> Iterator[dict[str, Any]]:
        """Those in time come before differences between groups, and complaints before mentions."""
        aspects, cell_R = self._opinions.aspects, self._group_R * len(self.periods) + self._period_R
        tags_GP = {
            (kind, n): self._tags_KGPN[KINDS.index(kind), ..., n]
            for kind in _TESTED
            for n in range(len(aspects))
        }
        series = [key for key, own in tags_GP.items() if own.any()]
        found = []
        for kind, n in series:
            design = design_effect(is_kind(self._opinions.tags_RN[:, n], kind), cell_R)
            own = find_changes(tags_GP[kind, n], self._rows_GP, self._dated, len(series), design)
            found += [(kind, n, change) for change in own]
        found.sort(key=lambda each: (each[2].periods is None, _TESTED.index(each[0]), each[2].log_chance))
        told: set[tuple[int, int | None, bool]] = set()
        for kind, n, change in found:
            periods = change.periods
            if kind == "criticised":
                told |= {(n, change.group, periods is None), (n, None, periods is None)}
            elif told & {(n, change.group, periods is None), (n, change.group, False)}:
                continue  # more complaints are more mentions too
            inside_GP, outside_GP = self._sides(change.group, periods)
            tags_K2N = np.stack([self._tags_KGPN[:, each].sum(1) for each in (outside_GP, inside_GP)], 1)
            rows_2 = np.array([self._rows_GP[each].sum() for each in (outside_GP, inside_GP)])
            usual, now = (
                part["aspects"][aspects[n]][kind] | {"of": part["rows"]}
                for part in self._parts(tags_K2N, rows_2)
            )
            is_rise = now["rows"] * usual["of"] > usual["rows"] * now["of"]
            among_R = (inside_GP if is_rise else outside_GP)[self._group_R, self._period_R]
            yield {
                "aspect": aspects[n],
                "kind": kind,
                "group": None if change.group is None else self.groups[change.group],
                "since": self.periods[periods[0]] if periods else None,
                "until": self.periods[periods[-1]]
                if periods and outside_GP[:, periods[-1] :].any()
                else None,
                "is_rise": is_rise,
                "usual": usual,
                "changed": now,
                "chance": math.exp(change.log_chance),
                "examples": self._opinions.examples(aspects[n], kind, among_R),
            }

    def _sides(self, group: int | None, periods: range | None) -> tuple[np.ndarray, np.ndarray]:
        """[G, P] each: the cells that have changed, and those that they are compared with."""
        group_GP, period_GP = np.indices(self._rows_GP.shape)
        own_GP, has_rows_GP = (group_GP == group) | (group is None), self._rows_GP > 0
        if periods is None:
            return own_GP & has_rows_GP, ~own_GP & has_rows_GP
        own_GP, within_GP = own_GP & has_rows_GP & (period_GP < self._dated), np.isin(period_GP, periods)
        return own_GP & within_GP, own_GP & ~within_GP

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
