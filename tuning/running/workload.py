"""The model work of a search, as a worker does it."""

from dataclasses import dataclass
from functools import cached_property

import torch

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.weights import read_weights, write_weights
from tuning.running.plan import Plan
from tuning.running.shipping import Shipment
from tuning.studies.inputs import sources_for
from tuning.studies.study import Study
from tuning.studies.trainers import trainer_for
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.config import Config
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.detector import Detector
from vhaf.encoder.cache import EncoderCache
from vhaf.hardware import Hardware
from vhaf.steps import Step
from vhaf.training import Trainer


def claim_hardware(study: Study, plan: Plan) -> Hardware:
    torch.set_num_threads(plan.cpus)
    return Hardware.detect(study.resources.precision, allow_gpu=plan.gpus > 0)


@dataclass
class Workload:
    """All that trials share. It holds no test sentence. A worker keeps one for all of its trials."""

    study: Study
    plan: Plan
    train: Corpus
    val: Corpus
    models: Shipment
    candidates: dict[str, dict[Prompt, Candidates]]  # by masked language model

    def start(self, trial: Trial, folder: Folder) -> "Run":
        """The trial as it stood after its last recorded step."""
        detector = Detector(
            Config.from_params(trial.params),
            sources_for(trial.params, self.models.__getitem__),
            self.hardware,
            seed=trial.seed,
            cache=self._cache,
            candidates=self.candidates.get(trial.params["mlm"]),
        )
        tuned = trial.role != "reference"
        trainer = trainer_for(self.study, detector, self.train, trial.seed, tune_thresholds=tuned)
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
    def validation(self) -> list[Episode]:
        return EpisodeSampler(self.val, self.study.episode, "val").first(self.study.evaluation.val_episodes)

    @cached_property
    def _cache(self) -> EncoderCache:
        return EncoderCache(self.study.resources.cache_gb)


@dataclass(frozen=True)
class Run:
    workload: Workload
    trainer: Trainer

    def step(self) -> Step:
        shared = self.workload
        return self.trainer.step(shared.study.asha.episodes_per_step, shared.validation, shared.val)

    def write_checkpoint(self, folder: Folder, name: str, step: Step) -> None:
        write_weights(folder, name, self.trainer.checkpoint(step))

    def write_resume_state(self, folder: Folder, name: str) -> None:
        write_weights(folder, name, self.trainer.state())
