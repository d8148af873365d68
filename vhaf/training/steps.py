"""A step is a stretch of training followed by a validation, whose objective ranks steps and trials."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from vhaf.data.notes import counted
from vhaf.settings import Settings

Objective = Literal["auc", "ap", "f1", "opinions"]

LABELS: dict[str, str] = {
    "opinions": "opinion score",
    "auc": "AUC",
    "ap": "AP",
    "f1": "F1",
    "pair_f1": "pair F1",
    "complaint_f1": "complaint F1",
}
_OPINION_PARTS = ("ap", "pair_f1", "complaint_f1")


def objective_in(figures: Mapping[str, float | None], objective: str, pattern: str = "{}") -> float:
    """The opinion score is the mean of its parts. One that a model lacks counts as 0."""
    parts = _OPINION_PARTS if objective == "opinions" else (objective,)
    return fmean(figures.get(pattern.format(part)) or 0 for part in parts)


def metric_name(objective: str) -> str:
    """In a step, in the summary and in MLflow."""
    return f"val_{objective}"


def without_margins(figures: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in figures.items() if not name.endswith("_margin")}


class Step(Settings):
    episodes: int  # the batches so far, whether they are episodes or rows
    folds_left: int = 0  # whose rows it has not scored; only steps with the same number compare
    train_loss: float
    val_auc: float
    val_auc_margin: float
    val_f1: float
    val_f1_margin: float
    val_ap: float | None = None  # average precision, which episodes do not report
    val_ap_margin: float | None = None
    # Where polarity is learnt:
    val_polarity_accuracy: float | None = None
    val_pair_f1: float | None = None
    val_pair_f1_margin: float | None = None
    val_complaint_f1: float | None = None
    val_complaint_f1_margin: float | None = None
    val_complaint_precision: float | None = None
    val_complaint_recall: float | None = None
    objective: Objective = "auc"
    seconds: float  # of training and validation
    thresholds: list[dict[str, float]] = Field(default_factory=list)  # each setting, with its `val_f1`

    @property
    def score(self) -> float:
        return objective_in(vars(self), self.objective, "val_{}")

    @property
    def rank(self) -> tuple[float, float]:
        """F1 breaks ties."""
        return self.score, self.val_f1

    @property
    def measures(self) -> dict[str, float]:
        """The main validation scores, of which the objective is one."""
        found = {name: vars(self).get(metric_name(name)) for name in LABELS} | {self.objective: self.score}
        return {name: value for name, value in found.items() if value is not None}

    @property
    def metrics(self) -> dict[str, float]:
        scores = {
            name: value for name, value in vars(self).items() if name.startswith("val_") and value is not None
        }
        return without_margins(scores) | {metric_name(self.objective): self.score}

    @property
    def kept_index(self) -> int:
        return max(range(len(self.thresholds)), key=lambda index: self.thresholds[index]["val_f1"])

    @property
    def kept(self) -> dict[str, float]:
        """The threshold setting with the best F1, to which the step's figures belong."""
        row = self.thresholds[self.kept_index] if self.thresholds else {}
        return {name: value for name, value in row.items() if name != "val_f1"}

    def figures(self) -> dict[str, float]:
        return self.metrics | self.model_dump(
            include={f"{name}_margin" for name in self.metrics}, exclude_none=True
        )

    def describe_scores(self) -> str:
        return ", ".join(f"{LABELS[name]} {value:.2%}" for name, value in self.measures.items())

    def describe(self, unit: str) -> str:
        scores = f"validation {self.describe_scores()}"
        scores += f", {counted(self.folds_left, 'more fold')} to go" * bool(self.folds_left)
        return f"{self.episodes} {unit}: loss {self.train_loss:.4f}, {scores} ({self.seconds:.0f} s)"


def best_index(steps: Sequence[Step]) -> int:
    """The first step with the highest score, of those that have scored the most rows."""
    return max(range(len(steps)), key=lambda index: (-steps[index].folds_left, steps[index].score))


def steps_since_best(steps: Sequence[Step]) -> int:
    return len(steps) - 1 - best_index(steps)


def is_complete(steps: Sequence[Step], max_steps: int, patience: int) -> bool:
    """Further folds take `max_steps` each. A patience of 0 never runs out."""
    if len(steps) >= max_steps:
        return not steps[-1].folds_left
    return 0 < patience <= steps_since_best(steps)
