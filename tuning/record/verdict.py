"""Which configuration is the best once luck is averaged out, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy import stats

from vhaf.scoring.metrics import Estimate, summed_error


@dataclass(frozen=True)
class Reruns:
    """One configuration's scores on the fresh validation episodes: R runs, E episodes."""

    model: str
    origin: int | None  # the trial that had the configuration; None for a paper's setting
    trials: list[int]
    auc_RE: np.ndarray
    f1_RE: np.ndarray


def estimate(scores_RE: np.ndarray, minus_RE: np.ndarray | None = None) -> Estimate:
    """The mean, or the difference of two. The 95% margin covers both the seeds and the episodes."""
    sides = [scores_RE] if minus_RE is None else [scores_RE, -minus_RE]
    over_episodes = Estimate.of(np.sum([side.mean(0) for side in sides], 0))
    error, freedom = summed_error([np.nanmean(side, 1) for side in sides])
    over_seeds = stats.t.ppf(0.975, freedom) * error
    return Estimate(over_episodes.mean, float(np.hypot(over_episodes.margin, over_seeds)))


class Contender(BaseModel):
    model: str
    origin: int | None
    trials: list[int]  # its runs, the best first
    auc: Estimate
    f1: Estimate
    auc_behind: Estimate  # the best contender
    f1_behind: Estimate

    @property
    def name(self) -> str:
        return f"the paper's setting of {self.model}" if self.origin is None else f"trial {self.origin}"

    @property
    def differs_from_best(self) -> bool:
        return any(abs(gap.mean) > gap.margin for gap in (self.auc_behind, self.f1_behind))

    @property
    def gap(self) -> str:
        return ", ".join(
            f"{name} {100 * gap.mean:+.2f} ± {100 * gap.margin:.2f}"
            for name, gap in (("F1", self.f1_behind), ("AUC", self.auc_behind))
        )


class Verdict(BaseModel):
    basis: list[int]  # every rerun that was asked for, the failed ones too
    contenders: list[Contender]  # by mean AUC, the best first

    @classmethod
    def reach(cls, basis: list[int], scored: Sequence[Reruns]) -> Self:
        """A configuration with fewer than two working runs has no spread to go by, and is left out."""
        usable = [each for each in scored if len(each.trials) > 1]
        usable.sort(key=lambda each: -np.nanmean(each.auc_RE))
        contenders = [
            Contender(
                model=each.model,
                origin=each.origin,
                trials=[each.trials[run] for run in np.argsort(-np.nanmean(each.auc_RE, 1), kind="stable")],
                auc=estimate(each.auc_RE),
                f1=estimate(each.f1_RE),
                auc_behind=estimate(usable[0].auc_RE, each.auc_RE),
                f1_behind=estimate(usable[0].f1_RE, each.f1_RE),
            )
            for each in usable
        ]
        return cls(basis=basis, contenders=contenders)

    @property
    def winner(self) -> int | None:
        return self.contenders[0].trials[0] if self.contenders else None

    def sentences(self) -> list[str]:
        if not self.contenders:
            return ["No configuration worked on two further seeds, so the winner is not confirmed"]
        best, *others = self.contenders
        lines = [f"Over {len(best.trials)} further seeds, {best.name} has the best mean on fresh episodes"]
        if close := [each.name for each in others if not each.differs_from_best]:
            lines.append(f"It cannot be told apart from {' or '.join(close)}")
        return lines + [f"{each.gap} over {each.name}" for each in others]
