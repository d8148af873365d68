"""What a study's `task` says before any data is read: which parameters it has, and what to call things."""

from dataclasses import dataclass

from vhaf.models.config import Config, EpisodeConfig, OwnConfig


@dataclass(frozen=True)
class TaskKind:
    config: type[Config]
    unused_settings: tuple[str, ...]  # of a study, as dotted paths
    knows_classes: bool  # whether its models label sentences with no support set
    measures: tuple[str, ...]  # that each step reports
    held_out: str  # what validation and test do not share with training
    unit: str  # of training
    scored_on: str
    f1_label: str


KINDS = {
    "episodes": TaskKind(
        config=EpisodeConfig,
        unused_settings=("objective", "split", "added", "space_for", "asha.batches_per_root"),
        knows_classes=False,
        measures=("auc", "f1"),
        held_out="classes",
        unit="episodes",
        scored_on="episodes",
        f1_label="F1",
    ),
    "own": TaskKind(
        config=OwnConfig,
        unused_settings=("evaluation", "confirmation.reference"),  # no paper has a setting for this task
        knows_classes=True,
        measures=("auc", "ap", "f1"),
        held_out="rows",
        unit="batches",
        scored_on="rows",
        f1_label="macro-F1",
    ),
}


def kind_named(task: object) -> TaskKind:
    """For a study as it was written, whose `task` is checked later."""
    return KINDS.get(str(task), KINDS["episodes"])
