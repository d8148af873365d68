"""The interface between a task and the search."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from torch import Tensor

from tuning.record.entries import Search, Trial
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.folder import Folder
from tuning.record.selection import Lead
from tuning.studies.study import Study
from tuning.worker.worker import Worker
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import EarlierSplit
from vhaf.metrics.estimates import Evaluation
from vhaf.prediction.manifest import Provenance
from vhaf.training.steps import Step

Weights = Mapping[str, Tensor]
Figures = dict[str, float]


class Run(Protocol):
    """A trial's training."""

    @property
    def episodes(self) -> int: ...

    def train(self, count: int) -> float: ...

    def checkpoint(self, step: Step) -> dict[str, Tensor]: ...

    def state(self) -> dict[str, Tensor]: ...

    def load_state(self, state: Weights) -> None: ...


class Training(Protocol):
    """The part of a task that trials see. It holds no test sentence."""

    study: Study

    def trainer(self, trial: Trial, worker: Worker) -> Run: ...

    def step(self, trainer: Any, episodes: int) -> Step:
        """Train on so many more, and validate."""

    def abridged(self, sentences: int) -> tuple["Training", float]:
        """One that validates on about so many sentences, and how many times as many the whole has."""


@dataclass(frozen=True)
class Shipped:
    test: Figures
    errors: ErrorAnalysis
    refitted_rows: int | None = None
    scarce: dict[str, int] = field(default_factory=dict)  # the classes with too few rows, and their rows
    over_earlier: Figures = field(default_factory=dict)


class Task(ABC):
    study: Study  # with all that depends on the data settled
    notes: list[str]  # on what was left out or merged
    models_per_trial = 1  # that a worker holds at once

    @classmethod
    @abstractmethod
    def load(cls, study: Study, earlier: EarlierSplit | None = None) -> Self:
        """A task that splits by row keeps the test rows of the `earlier` search."""

    @property
    @abstractmethod
    def training(self) -> Training: ...

    @abstractmethod
    def under(self, study: Study) -> Self:
        """The same data, for a study that differs only in its space."""

    @abstractmethod
    def __str__(self) -> str:
        """The data and its split, in a line."""

    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def classes(self) -> dict[str, list[str]]:
        """Of each split."""

    @abstractmethod
    def validation(self) -> Corpus: ...

    @abstractmethod
    def untrained_params(self, like: Mapping[str, Any], depth: int) -> dict[str, Any]:
        """The encoder of the configuration `like`, as a user would have it with no search."""

    @abstractmethod
    def validation_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        """By which reruns are compared."""

    @abstractmethod
    def test_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        """By which `vhaf compare` compares methods."""

    def average(
        self, trial: Trial, checkpoints: Sequence[Weights], worker: Worker
    ) -> tuple[Weights, Figures]:
        """The mean of the checkpoints, and its validation scores. Only a task with a playoff has it."""
        raise NotImplementedError

    def lead(self, checkpoint: Weights, rival: Weights, partner: Weights | None = None) -> Lead:
        """With its `partner`, on the validation rows that all have scored. For a task with an incumbent."""
        raise NotImplementedError

    def keep_split(self, folder: Folder) -> None:
        """For a task that splits by row."""
        return

    def gain_over(self, model: Path, earlier: Path) -> Figures:
        """Of one model folder over another, on the test rows that chose neither. Empty where none can."""
        return {}

    def gain_from_labels(self, untrained: Trial, worker: Worker) -> float | None:
        """In the objective, from half of the training rows to all, where that can be measured."""
        return None

    @abstractmethod
    def closing_seconds(self, training: float, validation: float, megabytes: float) -> float:
        """To test and ship a winner, from the time of its training and one validation, and its size."""

    @abstractmethod
    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures: ...

    @abstractmethod
    def ship(
        self,
        search: Search,
        trial: Trial,
        checkpoint: Weights,
        worker: Worker,
        out: Path,
        partner: Path | None = None,
    ) -> Shipped:
        """Test the winner, analyse it on validation, and write the model that is served to `out`.

        Only a task with an incumbent is given a `partner`, which is a model folder.
        """

    @staticmethod
    @abstractmethod
    def export(
        trial: Trial,
        checkpoint: Weights,
        provenance: Provenance,
        worker: Worker,
        out: Path,
        validation: Corpus | None = None,
    ) -> None:
        """Write a checkpoint as a model folder. With no `validation` sentences, it computes in float32."""


def provenance_of(search: Search, trial: Trial, test: Mapping[str, float]) -> Provenance:
    return Provenance(
        episode=Study.parse(search.study).trained_shape,
        seed=trial.seed,
        episodes=trial.best.episodes,
        data_fingerprint=search.data_fingerprint,
        classes=search.classes,
        metrics={**trial.best.figures(), **test},
    )
