"""The validation score by which steps and trials are ranked. Higher is better."""

from typing import Literal

Objective = Literal["auc", "ap", "f1"]

LABELS: dict[str, str] = {"auc": "AUC", "ap": "AP", "f1": "F1"}


def metric_name(objective: str) -> str:
    """In a step, in the summary and in MLflow."""
    return f"val_{objective}"


def without_margins(figures: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in figures.items() if not name.endswith("_margin")}
