"""The model work of a search, as a worker does it."""

from dataclasses import dataclass
from functools import cached_property

import torch

from tuning.cluster.plan import Plan
from tuning.cluster.shipping import Shipment
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.weights import read_weights, write_weights
from tuning.studies.study import Study
from tuning.tasks.task import Practice, Trainer, Workbench
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.compute.hardware import Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.training.steps import Step


def claim_hardware(study: Study, plan: Plan) -> Hardware:
    torch.set_num_threads(plan.cpus)
    return Hardware.detect(study.resources.precision, allow_gpu=plan.gpus > 0)


@dataclass
class Workload:
    """All that trials share. It holds no test sentence. A worker keeps one for all of its trials."""

    study: Study
    plan: Plan
    practice: Practice
    models: Shipment
    candidates: dict[str, dict[Prompt, Candidates]]  # by masked language model

    def start(self, trial: Trial, folder: Folder) -> "Run":
        """The trial as it stood after its last recorded step."""
        trainer = self.practice.trainer(trial, self._bench)
        if trial.resume:
            trainer.load_state(read_weights(folder, trial.resume))
        return Run(self, trainer)

    def check_health(self) -> None:
        """Raises after a CUDA error, which would otherwise fail every later trial of this process."""
        if self.hardware.device.type == "cuda":
            torch.cuda.synchronize()
            torch.cuda.empty_cache()

    @cached_property
    def hardware(self) -> Hardware:
        return claim_hardware(self.study, self.plan)

    @cached_property
    def _bench(self) -> Workbench:
        cache = EncoderCache(self.study.resources.cache_gb)
        return Workbench(self.models.__getitem__, self.hardware, self.candidates, cache)


@dataclass(frozen=True)
class Run:
    workload: Workload
    trainer: Trainer

    def step(self) -> Step:
        return self.workload.practice.step(self.trainer, self.workload.study.asha.episodes_per_step)

    def write_checkpoint(self, folder: Folder, name: str, step: Step) -> None:
        write_weights(folder, name, self.trainer.checkpoint(step))

    def write_resume_state(self, folder: Folder, name: str) -> None:
        write_weights(folder, name, self.trainer.state())
