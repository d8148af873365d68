"""All that differs between the two tasks and needs no data. Nothing else asks which task it is."""

from dataclasses import dataclass

from vhaf.models.config import Config, EpisodeConfig, OwnConfig


@dataclass(frozen=True)
class TaskKind:
    config: type[Config]
    unused_settings: tuple[str, ...]  # of a study, as dotted paths
    knows_classes: bool  # whether its models label sentences with no support set
    has_portfolio: bool
    prunes_below_untrained: bool
    keeps_incumbent: bool  # whether the first trial wins unless paired evidence is against it
    measures: tuple[str, ...]  # that each step reports
    # Its words.
    held_out: str  # what validation and test do not share with training
    unit: str  # of training
    scored_on: str
    f1_label: str


KINDS = {
    "episodes": TaskKind(
        config=EpisodeConfig,
        unused_settings=(
            "objective",
            "split",
            "added",
            "prediction_cost",
            "space_for",
            "asha.batches_per_root",
        ),
        knows_classes=False,
        has_portfolio=True,
        prunes_below_untrained=True,
        keeps_incumbent=False,
        measures=("auc", "f1"),
        held_out="classes",
        unit="episodes",
        scored_on="episodes",
        f1_label="F1",
    ),
    "own": TaskKind(
        config=OwnConfig,
        # An average of weights has no rows left out to calibrate it on, and no paper has a setting for this.
        unused_settings=("evaluation", "confirmation.playoff", "confirmation.reference"),
        knows_classes=True,
        has_portfolio=False,
        prunes_below_untrained=False,  # nearly every trial beats it
        keeps_incumbent=True,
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
