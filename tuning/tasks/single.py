"""Trains a study's first configuration in this process."""

from pathlib import Path

from tuning.record.entries import RecordedStep, Trial, now
from tuning.studies.inputs import PretrainedModels
from tuning.tasks.task import Task
from tuning.terminal import complain, say
from tuning.worker.worker import Worker
from vhaf.compute import gpu
from vhaf.encoder.cache import EncoderCache
from vhaf.outputs import new_output
from vhaf.prediction.manifest import Provenance, model_files
from vhaf.training.steps import Step, best_index, is_complete, steps_since_best


def train_one(task: Task, out: Path, force: bool = False) -> Step:
    """Write the best step's weights to `out`, also when a later step diverges or is interrupted."""
    study, space = task.study, task.study.search_space
    model = next(iter(space.models))
    encoder = space.first_encoder(model, study.episode)
    pretrained = PretrainedModels.fetch(study, only=encoder)
    params = space.complete(model, {}, study.episode, pretrained.depths)
    trial = Trial(number=0, params=params, seed=study.seed, started=now())
    asked = study.resources
    worker = Worker(pretrained.sources.__getitem__, asked, cache=EncoderCache(asked.cache_gb))
    hardware = worker.hardware(trial)
    if asked.gpus_per_trial != 0 and not hardware.is_gpu and (warning := gpu.idle_card()):
        complain(f"warning: {warning}")
    settings = ", ".join(f"{name}={value}" for name, value in study.acting(params).items())
    say(f"Training on {hardware}: {settings}")
    training, steps = task.training, list[RecordedStep]()
    trainer = training.trainer(trial, worker)
    try:
        while not steps or not is_complete(steps, study.asha.max_steps, params["patience"]):
            step = training.step(trainer, study.asha.episodes_per_step)
            if steps_since_best([*steps, step]) == 0:
                weights = {name: weight.detach().clone() for name, weight in trainer.checkpoint(step).items()}
            steps.append(RecordedStep(**step.model_dump(), at=now()))
            say(step.describe(study.kind.unit))
    finally:
        if steps:
            best = steps[best_index(steps)]
            provenance = Provenance(
                episode=study.trained_shape,
                seed=study.seed,
                episodes=best.episodes,
                data_fingerprint=task.fingerprint(),
                classes=task.classes(),
                metrics=best.figures(),
            )
            with new_output(out, force, model_files) as staged:
                task.export(trial.but(steps=steps), weights, provenance, worker, staged, task.validation())
    return best
