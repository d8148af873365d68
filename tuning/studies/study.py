"""The settings of a study file."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from tuning.studies.dimensions import Dimension
from tuning.studies.duration import Duration
from tuning.studies.kinds import KINDS, TaskKind, kind_named
from tuning.studies.space import Space
from vhaf.compute.hardware import Precision
from vhaf.data.episodes import EpisodeShape
from vhaf.data.options import ReadOptions
from vhaf.data.row_split import SplitOptions
from vhaf.models import HEADS
from vhaf.settings import Settings, unknown
from vhaf.training.steps import Objective

Trait = Literal["long_texts", "many_rows", "polarities"]  # of own classes' rows
# Between the launches of one search.
_MAY_CHANGE = {
    *("data", "read", "added", "budget", "resources", "compare", "confirmation", "ships", "prediction_cost"),
    *("first", "gpu_encoders", "multilingual_encoder", "multilingual_gpu_encoders"),
}


class Budget(Settings):
    trials: int = Field(16, ge=1)
    time: Duration | None = None


class Resources(Settings):
    """None leaves the choice to `tuning.cluster.plan`."""

    gpus_per_trial: float | Literal["fit"] | None = None  # "fit" is the share that a trial's memory needs
    gpu_type: str | None = None
    node_labels: dict[str, str] = Field(default_factory=dict)
    cpus_per_trial: int | None = Field(None, ge=1)
    concurrent_trials: int | None = Field(None, ge=1)
    autoscaling: bool | None = None
    wait: Duration = 600
    precision: Precision = "auto"
    retries: int = Field(2, ge=0)
    cache_gb: float = Field(1.0, ge=0)
    save_every: Duration = 300.0
    keep_checkpoints: Literal["best", "all"] = "best"

    @field_validator("gpus_per_trial", mode="before")
    @classmethod
    def _share(cls, value: Any) -> Any:
        if value in (None, "fit") or (isinstance(value, int | float) and 0 <= value <= 1):
            return value
        raise ValueError(f"give a share from 0 to 1, fit or auto, not {value!r}")

    @field_validator("node_labels", mode="before")
    @classmethod
    def _as_text(cls, labels: Any) -> Any:
        """YAML reads `true` and `4` as other types, and Ray's labels are text."""
        if not isinstance(labels, dict):
            raise ValueError("give labels and their values, as in {pool: training}")
        return {key: value if isinstance(value, str) else json.dumps(value) for key, value in labels.items()}

    @field_validator(
        "gpus_per_trial", "gpu_type", "cpus_per_trial", "concurrent_trials", "autoscaling", mode="before"
    )
    @classmethod
    def _auto(cls, value: Any) -> Any:
        return None if value == "auto" else value


class Asha(Settings):
    episodes_per_step: int = Field(400, ge=1)
    batches_per_root: float = Field(20, gt=0)  # on own classes, a trial has so many × √rows by default
    min_steps: int = Field(1, ge=1)
    max_steps: int = Field(9, ge=1)
    reduction: float = Field(3, gt=1)

    @property
    def max_episodes(self) -> int:
        return self.max_steps * self.episodes_per_step

    @property
    def rungs(self) -> list[int]:
        """The training episodes after which trials are compared."""
        found: set[int] = set()
        steps = float(self.min_steps)
        while math.ceil(steps) < self.max_steps:
            found.add(math.ceil(steps) * self.episodes_per_step)
            steps *= self.reduction
        return sorted(found)


class EvaluationEpisodes(Settings):
    val_episodes: int = Field(600, ge=1)
    test_episodes: int = Field(600, ge=1)
    threshold_settings: int = Field(16, ge=1, le=256)


class Confirmation(Settings):
    top: int = Field(0, ge=0)
    seeds: int = Field(3, ge=2)
    reference: bool = False


class Comparison(Settings):
    """What `vhaf compare` runs. A search ignores it."""

    models: list[str] = Field(default_factory=list)  # empty for all
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    datasets: list[str] = Field(default_factory=list)
    shapes: list[tuple[int, int]] = Field(default_factory=list)  # ways and shots
    seeds: int = Field(3, ge=1, le=100)
    against: str | None = None

    @field_validator("models", "datasets", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("shapes", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        pairs = value if isinstance(value, list) else [None]
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise ValueError("give a list of [ways, shots], as in [[5, 5], [10, 5]]")
        return value

    @field_validator("variants")
    @classmethod
    def _of_a_model(cls, variants: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, values in variants.items():
            if name in HEADS:
                raise ValueError(f"{name} is a model, and has a row already; give the variant another name")
            if str(values.get("model")) not in HEADS:
                raise ValueError(f"{name}: {unknown('model', values.get('model'), HEADS)}")
        return variants


class Study(Settings):
    format: Literal[4] = 4
    task: Literal["episodes", "own"] = "episodes"
    objective: Objective = "auc"
    ships: Literal["better", "trained"] = "better"  # of the winner and the untrained encoder
    prediction_cost: float | None = Field(None, ge=1)  # the most for the winner; the smallest encoder has 1
    first: Literal["portfolio", "papers", "both"] = "portfolio"  # the settings to begin with
    data: str | dict[str, str] = "sample"
    added: list[str] = Field(default_factory=list)  # files of further classes
    read: ReadOptions = ReadOptions()
    episode: EpisodeShape = EpisodeShape()
    split: SplitOptions = SplitOptions()
    seed: int = Field(0, ge=0, lt=2**32)
    budget: Budget = Budget()
    resources: Resources = Resources()
    asha: Asha = Asha()
    evaluation: EvaluationEpisodes = EvaluationEpisodes()
    compare: Comparison = Comparison()
    confirmation: Confirmation = Confirmation()  # after `compare`, so that `--set seeds` means its own
    gpu_encoders: list[str] = Field(default_factory=list)
    multilingual_encoder: str | None = None
    multilingual_gpu_encoders: list[str] = Field(default_factory=list)
    space_for: dict[Trait, dict[str, Any]] = Field({"polarities": {"polarity_weight": 0.3}})
    space: dict[str, Any] = Field({}, validate_default=True)

    @field_validator("data", mode="before")
    @classmethod
    def _source(cls, value: Any) -> Any:
        if isinstance(value, dict) and set(value) == {"train", "val", "test"}:
            return {split: str(path) for split, path in value.items()}
        if isinstance(value, dict | list) or value in (None, ""):
            raise ValueError("give a name, a file, a folder, or {train: FILE, val: FILE, test: FILE}")
        return str(value)

    @field_validator("space")
    @classmethod
    def _normalise(cls, written: dict[str, Any], known: ValidationInfo) -> dict[str, Any]:
        return Space.parse(written, kind_named(known.data.get("task")).config).written()

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        stated = self.model_dump(exclude_defaults=True)
        for path in self.kind.unused_settings:
            section, _, setting = path.partition(".")
            if section in stated and (not setting or setting in stated[section]):
                raise ValueError(f"{path}: has no effect with task: {self.task}; leave it out")
        return self

    @property
    def kind(self) -> TaskKind:
        return KINDS[self.task]

    def but(self, **sections: Any) -> Self:
        return self.parse(self.model_dump() | sections)

    def choices(self, name: str) -> list[Any]:
        """The values of a parameter, over all models that have it."""
        space = self.search_space
        having = (model for model in space.models if name in space.paper_values(model, self.episode))
        return list(
            dict.fromkeys(each for model in having for each in space.extremes(model, name, self.episode))
        )

    def settled(self, rows: int, traits: Sequence[Trait], *, multilingual: bool, on_gpus: bool) -> Self:
        """With all that depends on the data and the cluster. No other code changes a study.

        `rows` are those that a trial trains on, or 0 for episodes.
        """
        asha, space, larger = self.asha.model_dump(), self.space, self.gpu_encoders
        if rows and "episodes_per_step" not in self.asha.model_fields_set:
            length = round(self.asha.batches_per_root * math.sqrt(rows))  # few rows need many epochs
            asha["episodes_per_step"] = math.ceil(length / self.asha.max_steps)
        for trait in traits:  # what the space names stays, and an earlier trait wins over a later one
            space = space | self.space_for.get(trait, {}) | space
        encoders = self.choices("encoder")
        if multilingual and self.multilingual_encoder:  # one stays, in case the text is only full of jargon
            encoders, larger = [self.multilingual_encoder, encoders[0]], self.multilingual_gpu_encoders
        if (encoders := encoders + larger * on_gpus) != self.choices("encoder"):
            space = space | {"encoder": encoders}
        study = self.but(asha=asha, space=space, gpu_encoders=larger)
        if self.objective == "opinions" and not ("polarities" in traits and study.learns_polarity):
            return study.but(objective="ap")  # the only part of it that is left
        return study

    @property
    def learns_polarity(self) -> bool:
        return any(HEADS[name].learns_classes for name in self.search_space.models) and any(
            self.choices("polarity_weight")
        )

    @property
    def measures(self) -> tuple[str, ...]:
        """Those by which trials are listed."""
        if self.objective == "opinions":
            return "opinions", "ap", "f1", "pair_f1", "complaint_f1"
        return self.kind.measures

    @property
    def reruns(self) -> int:
        asked = self.confirmation
        return asked.seeds * (
            max(asked.top, asked.reference) + asked.reference * len(self.search_space.models)
        )

    @property
    def trained_shape(self) -> EpisodeShape | None:
        return None if self.kind.knows_classes else self.episode

    @cached_property
    def search_space(self) -> Space:
        return Space.parse(self.space, self.kind.config)

    def tuned_in_trial(self, model: str) -> dict[str, Dimension]:
        """The searched parameters that cannot move AUC. Each trial tries many settings of them at once."""
        space = self.search_space
        names = space.threshold_params(model) if self.evaluation.threshold_settings > 1 else ()
        return {name: found for name, found in space.searched(model).items() if name in names}

    def acting(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Without the parameters that have no effect beside the others."""
        idle = self.kind.config.idle_params(params)
        return {name: value for name, value in params.items() if name not in idle and value != ""}

    def describe(self, params: Mapping[str, Any]) -> str:
        """A configuration's values of the parameters that are searched."""
        values = {name: params[name] for name in self.search_space.searched(params["model"])}
        return " ".join(
            f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in values.items()
        )

    def deciding(self, *, exclude_defaults: bool = False) -> dict[str, Any]:
        """The settings that decide what trials compute. The data counts by its content, not its place."""
        return self.model_dump(exclude=_MAY_CHANGE, exclude_defaults=exclude_defaults)
