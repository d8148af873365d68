"""Trains a study's first configuration in this process."""

from pathlib import Path

from tuning.studies.inputs import PretrainedModels, sources_for
from tuning.studies.study import Study
from tuning.studies.trainers import trainer_for
from tuning.terminal import say
from vhaf.config import Config
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import EpisodeSampler
from vhaf.detector import Detector
from vhaf.encoder.cache import EncoderCache
from vhaf.hardware import Hardware
from vhaf.model_folder import Provenance, save_model
from vhaf.steps import Step, best_index, is_complete, steps_since_best


def train_one(study: Study, dataset: Dataset, pretrained: PretrainedModels, out: Path) -> Step:
    """Write the best step's weights to `out`, also when a later step diverges or is interrupted."""
    space = study.search_space
    params = space.complete(next(iter(space.models)), {}, study.episode, pretrained.depths)
    hardware = Hardware.detect(study.resources.precision, allow_gpu=study.resources.gpus_per_trial != 0)
    say(f"Training on {hardware}: {', '.join(f'{name}={value}' for name, value in params.items())}")
    sources, cache = (
        sources_for(params, pretrained.sources.__getitem__),
        EncoderCache(study.resources.cache_gb),
    )
    detector = Detector(Config.from_params(params), sources, hardware, seed=study.seed, cache=cache)
    trainer = trainer_for(study, detector, dataset.train, study.seed)
    validation = EpisodeSampler(dataset.val, study.episode, "val").first(study.evaluation.val_episodes)
    steps: list[Step] = []
    try:
        while not steps or not is_complete(steps, study.asha.max_steps, detector.config.patience):
            step = trainer.step(study.asha.episodes_per_step, validation, dataset.val)
            if steps_since_best([*steps, step]) == 0:
                weights = {name: weight.detach().clone() for name, weight in trainer.checkpoint(step).items()}
            steps.append(step)
            say(f"{step}")
    finally:
        if steps:
            best = steps[best_index(steps)]
            detector = Detector(Config.from_params(params | best.kept), sources, hardware)
            detector.load_trainable(weights)
            provenance = Provenance(
                episode=study.episode,
                seed=study.seed,
                episodes=best.episodes,
                data_fingerprint=dataset.fingerprint(),
                classes=dataset.classes(),
                metrics=best.figures(),
            )
            save_model(detector, provenance, out)
    return best
