"""What paired rows, reruns and a playoff have shown about the best trials, once luck is averaged out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy import stats

from vhaf.metrics.estimates import Estimate, Evaluation, summed_error
from vhaf.training.steps import LABELS

Checkpoint = tuple[int, int]  # a trial's number, and the episodes of its best step


def estimate(scores_RE: np.ndarray, minus_RE: np.ndarray | None = None) -> Estimate:
    """Of R runs on E parts of the data: the mean, or the difference of two. The 95% margin covers both."""
    sides = [scores_RE] if minus_RE is None else [scores_RE, -minus_RE]
    over_data = Estimate.of(np.sum([side.mean(0) for side in sides], 0))
    error, freedom = summed_error([np.nanmean(side, 1) for side in sides])
    over_seeds = stats.t.ppf(0.975, freedom) * error
    return Estimate(over_data.mean, float(np.hypot(over_data.margin, over_seeds)))


@dataclass(frozen=True)
class Reruns:
    """One configuration's runs on further seeds."""

    model: str
    origin: int | None  # the trial that had the configuration; None for a paper's setting
    scores: Mapping[int, Evaluation]  # by trial

    def of(self, measure: str) -> np.ndarray:
        return np.array([each.measures[measure] for each in self.scores.values()])


class Contender(BaseModel):
    model: str
    origin: int | None
    trials: list[int]  # its runs, the best first
    auc: Estimate
    f1: Estimate
    ap: Estimate | None = None
    auc_behind: Estimate  # the best contender
    f1_behind: Estimate
    ap_behind: Estimate | None = None

    @property
    def name(self) -> str:
        return f"the paper's setting of {self.model}" if self.origin is None else f"trial {self.origin}"

    @property
    def gaps(self) -> dict[str, Estimate]:
        found = {LABELS[name]: getattr(self, f"{name}_behind") for name in ("f1", "ap", "auc")}
        return {label: gap for label, gap in found.items() if gap}


def contenders_of(scored: Sequence[Reruns], objective: str) -> list[Contender]:
    """The best first. A configuration with fewer than two working runs has no spread, and is left out."""
    usable = [each for each in scored if len(each.scores) > 1]
    usable.sort(key=lambda each: -np.nanmean(each.of(objective)))

    def contender(runs: Reruns) -> Contender:
        trials = sorted(runs.scores, key=lambda trial: -np.nanmean(runs.scores[trial].measures[objective]))
        names = runs.scores[trials[0]].measures
        figures = {name: estimate(runs.of(name)) for name in names}
        figures |= {f"{name}_behind": estimate(usable[0].of(name), runs.of(name)) for name in names}
        return Contender(model=runs.model, origin=runs.origin, trials=trials, **figures)

    return list(map(contender, usable))


class Finalist(BaseModel):
    trial: int
    auc: Estimate
    auc_behind: Estimate  # the best finalist, paired by episode


def finalists_of(scores: Mapping[int, Evaluation]) -> list[Finalist]:
    """The best first. A tie goes to the one that is listed first."""
    order = sorted(scores, key=lambda trial: -scores[trial].auc.mean)
    best_E = scores[order[0]].auc_E
    return [
        Finalist(trial=trial, auc=scores[trial].auc, auc_behind=Estimate.of(best_E - scores[trial].auc_E))
        for trial in order
    ]


class Lead(BaseModel):
    """Of one model over another, on the same validation rows."""

    score: float  # in the objective
    likelihood: Estimate  # of a row's labels, as a logarithm; far less noisy than a mean over rare classes

    @property
    def sure_likelihood(self) -> float:
        """With 90% confidence."""
        return self.likelihood.mean - 1.28 / 1.96 * self.likelihood.margin

    @property
    def is_shown(self) -> bool:
        return self.score > 0 and self.sure_likelihood > 0


def _surest(leads: Mapping[int, Lead]) -> int | None:
    return max(leads, key=lambda trial: (leads[trial].is_shown, leads[trial].sure_likelihood), default=None)


class Selection(BaseModel):
    reruns: list[int] = []  # every one that was asked for, the failed ones too
    contenders: list[Contender] = []
    close: list[Checkpoint] = []  # the runs that played off
    finalists: list[Finalist] = []  # those runs and their average
    incumbent: int | None = None  # the first trial, where it wins unless another has shown a lead
    leads: dict[int, Lead] = {}  # over it
    partners: dict[int, Lead] = {}  # of the best trial together with each of these, over the best alone
    prediction_cost: float | None = None  # within which those were sought

    @property
    def challenger(self) -> int | None:
        return _surest(self.leads)

    @property
    def partner(self) -> int | None:
        """The trial that is shipped together with the best."""
        rival = _surest(self.partners)
        return rival if rival is not None and self.partners[rival].is_shown else None

    @property
    def best(self) -> int | None:
        """None where the trials' own validation decides."""
        if self.finalists:
            return self.finalists[0].trial
        if self.contenders:
            return self.contenders[0].trials[0]
        rival = self.challenger
        return rival if rival is not None and self.leads[rival].is_shown else self.incumbent

    def sentences(self) -> list[str]:
        return [*self._on_reruns(), *self._on_playoff()]

    def _on_reruns(self) -> list[str]:
        if not self.contenders:
            failed = "No configuration worked on two further seeds, so the winner is not confirmed"
            return [failed] if self.reruns else []
        best, *others = self.contenders
        lines = [f"Over {len(best.trials)} further seeds, {best.name} has the best mean on validation"]
        if alike := [
            each.name for each in others if all(abs(gap.mean) <= gap.margin for gap in each.gaps.values())
        ]:
            lines.append(f"It cannot be told apart from {' or '.join(alike)}")
        for each in others:
            gaps = (
                f"{label} {100 * gap.mean:+.2f} ± {100 * gap.margin:.2f}" for label, gap in each.gaps.items()
            )
            lines.append(f"{', '.join(gaps)} over {each.name}")
        return lines

    def _on_playoff(self) -> list[str]:
        def name(finalist: Finalist) -> str:
            return f"trial {finalist.trial}" + ", the weight average" * (
                finalist.trial not in dict(self.close)
            )

        if not self.finalists:
            return []
        best, *others = self.finalists
        leads = (
            f"{100 * each.auc_behind.mean:.2f} ± {100 * each.auc_behind.margin:.2f} over {name(each)}"
            for each in others
        )
        return [f"The playoff on fresh episodes goes to {name(best)}. AUC lead: {'; '.join(leads)}"]
