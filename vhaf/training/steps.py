"""A step is a stretch of training followed by a validation, whose objective ranks steps and trials."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from vhaf.data.notes import counted
from vhaf.settings import Settings

Objective = Literal["auc", "ap", "f1"]

LABELS: dict[str, str] = {"auc": "AUC", "ap": "AP", "f1": "F1"}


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
    val_polarity_accuracy: float | None = None  # these two where polarity is learnt
    val_pair_f1: float | None = None
    objective: Objective = "auc"
    seconds: float  # of training and validation
    thresholds: list[dict[str, float]] = Field(default_factory=list)  # each setting, with its `val_f1`

    @property
    def score(self) -> float:
        return getattr(self, metric_name(self.objective))

    @property
    def rank(self) -> tuple[float, float]:
        """F1 breaks ties."""
        return self.score, self.val_f1

    @property
    def measures(self) -> dict[str, float]:
        """The validation scores, by objective."""
        found = {name: getattr(self, metric_name(name)) for name in LABELS}
        return {name: value for name, value in found.items() if value is not None}

    @property
    def metrics(self) -> dict[str, float]:
        polarity = self.model_dump(include={"val_polarity_accuracy", "val_pair_f1"}, exclude_none=True)
        return {metric_name(name): value for name, value in self.measures.items()} | polarity

    @property
    def kept_index(self) -> int:
        return max(range(len(self.thresholds)), key=lambda index: self.thresholds[index]["val_f1"])

    @property
    def kept(self) -> dict[str, float]:
        """The threshold setting with the best F1, to which the step's figures belong."""
        row = self.thresholds[self.kept_index] if self.thresholds else {}
        return {name: value for name, value in row.items() if name != "val_f1"}

    def figures(self) -> dict[str, float]:
        return self.model_dump(include={name + part for name in self.metrics for part in ("", "_margin")})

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
