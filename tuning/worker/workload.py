"""What a worker is sent, and how it makes a trainer of it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial

import torch

from tuning.cluster.plan import Plan
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.weights import read_weights
from tuning.studies.study import Study
from tuning.tasks.task import Practice, Trainer, Voters, Workbench
from tuning.worker.label_words import candidates_for
from vhaf.augmentation.candidates import Prompt
from vhaf.compute import memory
from vhaf.compute.hardware import PIECE_TOKENS, Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.source import ModelSource


def plan_for(trial: Trial, plan: Plan) -> Plan:
    """A trial that has run out of memory in its smallest pieces gets a whole GPU."""
    return plan.with_whole_gpu() if trial.ran_out > len(PIECE_TOKENS) else plan


def has_remedy(trial: Trial, plan: Plan) -> bool:
    """Whether anything is left to try for a trial that has just run out of memory."""
    return trial.ran_out < len(PIECE_TOKENS) or 0 < plan_for(trial, plan).gpus < 1


@dataclass(frozen=True)
class Kit:
    """What all model work needs."""

    study: Study
    plan: Plan
    find: Callable[[str], ModelSource]
    folder: Folder | None = None  # of the search

    def hardware(self, trial: Trial | None = None) -> Hardware:
        plan, precision = plan_for(trial, self.plan) if trial else self.plan, self.study.resources.precision
        torch.set_num_threads(plan.cpus)
        hardware = (
            Hardware.granted_gpu(precision) if plan.gpus else Hardware.detect(precision, allow_gpu=False)
        )
        memory.keep_to_share(hardware, plan.gpus)
        return hardware.after_running_out(trial.ran_out if trial else 0)

    def bench(
        self, trial: Trial, prompts: Collection[Prompt], cache: EncoderCache | None = None
    ) -> Workbench:
        hardware = self.hardware(trial)
        words = {
            mlm: candidates_for(prompts, self.find(mlm), hardware, self.folder) for mlm, *_ in trial.voters
        }
        return Workbench(self.find, hardware, words, cache, partial(candidates_for, search=self.folder))


@dataclass
class Workload:
    """All that trials share. It holds no test sentence. A worker keeps one for all of its trials."""

    kit: Kit
    practice: Practice
    waits_for_storage: bool = False
    _prompts: dict[tuple[Voters, ...], set[Prompt]] = field(default_factory=dict)

    def start(self, trial: Trial, folder: Folder) -> tuple[Trainer, Hardware]:
        """The trial as it stood after its last recorded step."""
        if trial.ran_out:
            self._cache.clear()
        if (voters := tuple(trial.voters)) not in self._prompts:
            self._prompts[voters] = set[Prompt]().union(
                *(self.practice.prompts(voters).values() if voters else ())
            )
        bench = self.kit.bench(
            trial, self._prompts[voters], EncoderCache(0) if trial.ran_out else self._cache
        )
        trainer = self.practice.trainer(trial, bench)
        if trial.resume:
            trainer.load_state(read_weights(folder, trial.resume))
        # Steps since that state are trained again. Their scores are known, and scoring changes no weight.
        for step in trial.steps:
            if step.episodes > trainer.episodes:
                trainer.train(step.episodes - trainer.episodes)
        return trainer, bench.hardware

    @cached_property
    def _cache(self) -> EncoderCache:
        return EncoderCache(self.kit.study.resources.cache_gb)
