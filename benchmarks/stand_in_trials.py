"""The real search, record, storage and mirror, around trials that compute nothing."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import ray.cloudpickle
import torch
from ray import tune
from torch import Tensor

from tuning.cli import main
from tuning.driver import search
from tuning.record.entries import Trial
from tuning.studies.study import Study
from tuning.worker.worker import Training, Weights, Worker
from vhaf.training.steps import Step

_TICK_SECONDS = 0.01
_NEEDS_A_MODEL = ("_score_untrained", "choose_winner", "test_baselines", "ship_winner")

Tensors = tuple[dict[str, Tensor], dict[str, Tensor]]  # a checkpoint and a resume state
TensorMaker = Callable[[Training, Trial, Worker], Tensors]


def tiny_tensors(training: Training, trial: Trial, worker: Worker) -> Tensors:
    return {"weights": torch.zeros(250)}, {"state": torch.zeros(1000)}


@dataclass
class StandInTrainer:
    number: int
    tensors: Tensors
    episodes: int = 0

    def train(self, count: int) -> float:
        self.episodes += count
        return 0

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        return self.tensors[0]

    def state(self) -> dict[str, Tensor]:
        return self.tensors[1] | {"episodes": torch.tensor(self.episodes)}

    def load_state(self, state: Weights) -> None:
        self.episodes = int(state["episodes"])


@dataclass(frozen=True)
class StandInTraining:
    """Every step improves, which is the most that storage can be asked for."""

    real: Training
    make_tensors: TensorMaker
    step_seconds: float

    @property
    def study(self) -> Study:
        return self.real.study

    def trainer(self, trial: Trial, worker: Worker) -> StandInTrainer:
        return StandInTrainer(trial.number, self.make_tensors(self.real, trial, worker))

    def step(self, trainer: StandInTrainer, episodes: int) -> Step:
        started = time.perf_counter()
        # Like a loop that feeds a GPU, it needs the interpreter all the time, and waits if a writer has it.
        worked = 0.0
        while worked < self.step_seconds:
            before = time.perf_counter()
            time.sleep(_TICK_SECONDS)
            worked += min(time.perf_counter() - before, 1.1 * _TICK_SECONDS)
        trainer.train(episodes)
        auc = np.random.default_rng(trainer.number).uniform(0.8, 0.99) - 0.1 * episodes / trainer.episodes
        figures = {"val_auc": auc, "val_auc_margin": 0, "val_f1": auc, "val_f1_margin": 0}
        return Step(
            episodes=trainer.episodes, train_loss=1 - auc, seconds=time.perf_counter() - started, **figures
        )


def search_with_stand_ins(
    arguments: Sequence[str], make_tensors: TensorMaker = tiny_tensors, step_seconds: float = 0
) -> None:
    """It ends before the winner's test, for which there is no model."""

    def with_stand_in(trainable: Any, training: Training, **rest: Any) -> Any:
        return with_parameters(
            trainable, training=StandInTraining(training, make_tensors, step_seconds), **rest
        )

    with_parameters = tune.with_parameters
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with (
        patch.object(tune, "with_parameters", with_stand_in),
        patch.dict(vars(search), dict.fromkeys(_NEEDS_A_MODEL, _nothing)),
    ):
        try:
            main(["search", *arguments])
        except SystemExit as end:
            if end.code:
                raise


def _nothing(*unused: object) -> None:
    pass
