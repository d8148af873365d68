"""Trains a study's first configuration in this process."""

from pathlib import Path

from tuning.record.entries import RecordedStep, Search, Trial, now
from tuning.studies.inputs import PretrainedModels
from tuning.tasks.task import Task, provenance_of
from tuning.terminal import complain, say
from tuning.worker.worker import Worker
from vhaf.compute import gpu
from vhaf.encoder.cache import EncoderCache
from vhaf.metrics.answers import misses_complaints
from vhaf.outputs import new_output
from vhaf.prediction.manifest import model_files
from vhaf.training.steps import Step, is_complete, steps_since_best


def train_one(task: Task, out: Path, force: bool = False, *, refit: bool = False) -> Step:
    """Write the best step's weights to `out`, also when a later step diverges or is interrupted.

    With `refit`, a trial that has ended is shipped as a search's winner is.
    """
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
    trainer, ships = training.trainer(trial, worker), False
    try:
        while not steps or not is_complete(steps, study.asha.max_steps, params["patience"]):
            step = training.step(trainer, study.asha.episodes_per_step)
            if steps_since_best([*steps, step]) == 0:
                weights = {name: weight.detach().clone() for name, weight in trainer.checkpoint(step).items()}
            steps.append(RecordedStep(**step.model_dump(), at=now()))
            say(step.describe(study.kind.unit))
        ships = refit
    finally:
        if steps:
            trial, search = trial.but(steps=steps), _unrecorded_search(task, pretrained)
            with new_output(out, force, model_files) as staged:
                if ships:
                    say("Scoring it on the test rows, and then training on all rows")
                    task.ship(search, trial, weights, worker, staged)
                else:
                    provenance = provenance_of(search, trial, {})
                    task.export(trial, weights, provenance, worker, staged, task.validation())
    if misses_complaints(trial.best.val_complaint_recall):
        complain("warning: the model finds hardly any of the complaints in its validation rows; label more")
    return trial.best


def _unrecorded_search(task: Task, pretrained: PretrainedModels) -> Search:
    return Search(
        id="",
        name="",
        study=task.study.model_dump(),
        data_fingerprint=task.fingerprint(),
        classes=task.classes(),
        revisions=pretrained.revisions(),
        versions={},
        started=now(),
    )
