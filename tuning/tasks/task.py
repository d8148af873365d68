"""The interface between a task and the search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from torch import Tensor

from tuning.record.entries import Search, Trial
from tuning.record.findings import Findings
from tuning.studies.study import Study
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.source import ModelSource
from vhaf.storage.manifest import Provenance
from vhaf.training.steps import Step

Weights = Mapping[str, Tensor]
Figures = dict[str, float]
Voters = tuple[str, str | None, int]  # what decides a trial's prompts: mlm, label_words_from and seed
Finder = Callable[[Collection[Prompt], ModelSource, Hardware], Mapping[Prompt, Candidates]]


@dataclass(frozen=True)
class Workbench:
    """What model work needs of the process that does it."""

    find: Callable[[str], ModelSource]
    hardware: Hardware
    candidates: Mapping[str, Mapping[Prompt, Candidates]]  # by masked language model
    cache: EncoderCache | None = None
    more_candidates: Finder | None = None  # for the steps after the first


class Trainer(Protocol):
    @property
    def episodes(self) -> int: ...

    def train(self, count: int) -> float: ...

    def checkpoint(self, step: Step) -> dict[str, Tensor]: ...

    def state(self) -> dict[str, Tensor]: ...

    def load_state(self, state: Weights) -> None: ...


class Practice(Protocol):
    """The part of a task that trials see. It holds no test sentence."""

    def prompts(self, voters: Iterable[Voters]) -> dict[str, set[Prompt]]:
        """What a trial's first step will ask each masked language model."""

    def trainer(self, trial: Trial, bench: Workbench) -> Trainer: ...

    def step(self, trainer: Any, episodes: int) -> Step:
        """Train on so many more, and validate."""

    def abridged(self, sentences: int) -> tuple["Practice", float]:
        """One that validates on about so many sentences, and how many times as many the whole has."""


@dataclass(frozen=True)
class Shipped:
    test: Figures
    findings: Findings
    refitted_rows: int | None = None


class Task(ABC):
    study: Study  # with all that depends on the data settled
    notes: list[str]  # on what was left out or merged
    practice: Practice
    models_per_trial = 1  # that train side by side

    @classmethod
    @abstractmethod
    def load(cls, study: Study) -> Self: ...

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
    def test(self, trial: Trial, checkpoint: Weights, bench: Workbench) -> Figures: ...

    @abstractmethod
    def shipping_prompts(self, trial: Trial) -> set[Prompt]:
        """What `ship` will ask the masked language model."""

    @abstractmethod
    def ship(self, search: Search, trial: Trial, checkpoint: Weights, bench: Workbench, out: Path) -> Shipped:
        """Test the winner, analyse it on validation, and write the model that is served to `out`."""

    @staticmethod
    @abstractmethod
    def export(
        trial: Trial, checkpoint: Weights, provenance: Provenance, bench: Workbench, out: Path
    ) -> None:
        """Write a checkpoint as a model folder. It needs no data."""
