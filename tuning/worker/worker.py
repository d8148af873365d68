"""What model work needs: of its process, pretrained models, a device and caches; of its task, a training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import torch
from torch import Tensor

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.studies.study import Resources, Study
from tuning.worker.label_words import candidates_for
from vhaf.augmentation.candidates import CandidateFinder
from vhaf.compute import memory
from vhaf.compute.hardware import PIECE_TOKENS, Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.source import ModelSource
from vhaf.models.config import uses_mlm
from vhaf.training.steps import Step

if TYPE_CHECKING:  # it imports Ray, which `vhaf train` does without
    from tuning.cluster.plan import Plan

Weights = Mapping[str, Tensor]


def plan_for(trial: Trial, plan: "Plan") -> "Plan":
    """A trial that has run out of memory in its smallest pieces gets a whole GPU."""
    return plan.with_whole_gpu() if trial.ran_out > len(PIECE_TOKENS) else plan


@dataclass(frozen=True)
class Worker:
    find: Callable[[str], ModelSource]
    resources: Resources
    plan: "Plan | None" = None  # what Ray has granted; None for a command that has the machine to itself
    folder: Folder | None = None  # of the search, which keeps the label words
    cache: EncoderCache | None = None  # of frozen layers

    @property
    def search_folder(self) -> Folder:
        assert self.folder, "this worker belongs to no search"
        return self.folder

    def hardware(self, trial: Trial) -> Hardware:
        precision = self.resources.precision
        if not self.plan:
            return Hardware.detect(precision, allow_gpu=self.resources.gpus_per_trial != 0)
        plan = plan_for(trial, self.plan)
        torch.set_num_threads(plan.cpus)
        hardware = (
            Hardware.granted_gpu(precision) if plan.gpus else Hardware.detect(precision, allow_gpu=False)
        )
        memory.keep_to_share(hardware, plan.gpus)
        return hardware.after_running_out(trial.ran_out)

    def candidate_finder(self, trial: Trial) -> CandidateFinder | None:
        if not uses_mlm(trial.params):
            return None
        mlm = self.find(trial.params["mlm"])
        return partial(candidates_for, mlm=mlm, hardware=self.hardware(trial), search=self.folder)

    def has_remedy(self, trial: Trial) -> bool:
        """Whether anything is left to try for a trial that has just run out of memory."""
        return trial.ran_out < len(PIECE_TOKENS) or bool(
            self.plan and 0 < plan_for(trial, self.plan).gpus < 1
        )


class Run(Protocol):
    """A trial's training."""

    @property
    def episodes(self) -> int: ...

    def train(self, count: int) -> float: ...

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        """The weights that the latest step scored, and under `left_out/` what they predicted."""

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
