"""The interface between a task and the search."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

from tuning.record.entries import Search, Trial, Winner
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.studies.study import Study, Trait
from tuning.worker.worker import Training, Weights, Worker
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import EarlierSplit
from vhaf.metrics.estimates import Evaluation
from vhaf.prediction.manifest import Provenance

Figures = dict[str, float]
Shipped = tuple[Winner, ErrorAnalysis]


class Task(ABC):
    """A study with its data."""

    study: Study
    notes: list[str]  # on what was left out or merged
    training_rows = 0  # where they set a trial's length
    traits: Sequence[Trait] = ()
    models_per_trial = 1  # that a worker holds at once

    def settled(self, *, multilingual: bool = False, on_gpus: bool = False) -> Self:
        settle = self.study.settled
        return self.under(settle(self.training_rows, self.traits, multilingual=multilingual, on_gpus=on_gpus))

    def under(self, study: Study) -> Self:
        (task := copy(self)).study = study
        return task

    @classmethod
    @abstractmethod
    def load(cls, study: Study, earlier: EarlierSplit | None = None) -> Self:
        """A task that splits by row keeps the test rows of the `earlier` search."""

    @property
    @abstractmethod
    def training(self) -> Training: ...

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

    def create_record(self, folder: Folder, search: Search) -> Record:
        return Record.create(folder, search, self.validation())

    @abstractmethod
    def untrained_params(self, like: Mapping[str, Any], depth: int) -> dict[str, Any]:
        """The encoder of the configuration `like`, as a user would have it with no search."""

    @abstractmethod
    def floors(self, untrained: Sequence[Trial]) -> dict[bool, float] | None:
        """The score for ASHA to hold a trial against, by whether it has refinement."""

    @abstractmethod
    def test_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        """By which `vhaf compare` compares methods."""

    @abstractmethod
    def closing_seconds(self, training: float, validation: float, megabytes: float) -> float:
        """To test and ship a winner, from the time of its training and one validation, and its size."""

    @abstractmethod
    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures: ...

    @abstractmethod
    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        """Test the winner, analyse it on validation, and write the model that is served to `out`."""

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
