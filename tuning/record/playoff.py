"""How the closest runs and their average compare on the same fresh episodes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel

from vhaf.scoring.metrics import Estimate

Checkpoint = tuple[int, int]  # a trial's number, and the episodes of its best step


class Finalist(BaseModel):
    trial: int
    auc: Estimate
    auc_behind: Estimate  # the best finalist, paired by episode


class Playoff(BaseModel):
    basis: list[Checkpoint]  # the runs that were close
    finalists: list[Finalist]  # the best first

    @classmethod
    def reach(cls, basis: list[Checkpoint], aucs_E: Mapping[int, np.ndarray]) -> Self:
        """From each trial's AUC on each episode. A tie goes to the one that is listed first."""
        order = sorted(aucs_E, key=lambda trial: -np.nanmean(aucs_E[trial]))
        finalists = [
            Finalist(
                trial=trial,
                auc=Estimate.of(aucs_E[trial]),
                auc_behind=Estimate.of(aucs_E[order[0]] - aucs_E[trial]),
            )
            for trial in order
        ]
        return cls(basis=basis, finalists=finalists)

    @property
    def winner(self) -> int:
        return self.finalists[0].trial

    def sentence(self) -> str:
        runs = {number for number, _ in self.basis}

        def name(trial: int) -> str:
            return f"trial {trial}" + ", the weight average" * (trial not in runs)

        leads = (
            f"{100 * each.auc_behind.mean:.2f} ± {100 * each.auc_behind.margin:.2f} over {name(each.trial)}"
            for each in self.finalists[1:]
        )
        return f"The playoff on fresh episodes goes to {name(self.winner)}. AUC lead: {'; '.join(leads)}"
