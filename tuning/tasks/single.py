"""Trains a study's first configuration in this process."""

from pathlib import Path

from tuning.record.entries import RecordedStep, Trial, now
from tuning.studies.inputs import PretrainedModels
from tuning.tasks.task import Task, Workbench
from tuning.terminal import complain, say
from tuning.worker.label_words import candidates_for
from vhaf.compute import gpu
from vhaf.compute.hardware import Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.storage.manifest import Provenance
from vhaf.training.steps import Step, best_index, is_complete, steps_since_best


def train_one(task: Task, pretrained: PretrainedModels, out: Path) -> Step:
    """Write the best step's weights to `out`, also when a later step diverges or is interrupted."""
    study, space = task.study, task.study.search_space
    params = space.complete(next(iter(space.models)), {}, study.episode, pretrained.depths)
    trial = Trial(number=0, params=params, seed=study.seed, started=now())
    asked = study.resources
    hardware = Hardware.detect(asked.precision, allow_gpu=asked.gpus_per_trial != 0)
    if asked.gpus_per_trial != 0 and not hardware.is_gpu and (warning := gpu.idle_card()):
        complain(f"warning: {warning}")
    settings = ", ".join(f"{name}={value}" for name, value in study.acting(params).items())
    say(f"Training on {hardware}: {settings}")
    candidates = {}
    for mlm, wanted in task.practice.prompts(trial.voters).items():
        say(f"Label words of {mlm} for {len(wanted):,} sentences")
        candidates[mlm] = candidates_for(wanted, pretrained.sources[mlm], hardware)
    bench = Workbench(
        pretrained.sources.__getitem__,
        hardware,
        candidates,
        EncoderCache(study.resources.cache_gb),
        candidates_for,
    )
    trainer, steps = task.practice.trainer(trial, bench), list[RecordedStep]()
    try:
        while not steps or not is_complete(steps, study.asha.max_steps, params["patience"]):
            step = task.practice.step(trainer, study.asha.episodes_per_step)
            if steps_since_best([*steps, step]) == 0:
                weights = {name: weight.detach().clone() for name, weight in trainer.checkpoint(step).items()}
            steps.append(RecordedStep(**step.model_dump(), at=now()))
            say(f"{step}")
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
            task.export(trial.but(steps=steps), weights, provenance, bench, out)
    return best
