"""Trains a recorded trial again in one go, in this process."""

import torch

from tests.vhaf.helpers import CPU, differing
from tuning.record.record import trial_folder
from tuning.record.weights import read_weights
from tuning.studies.inputs import sources_for
from tuning.studies.study import Study
from tuning.tasks.episodes import EpisodeTask, trainer_for
from vhaf.data.episodes import EpisodeSampler
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.source import resolve
from vhaf.models.config import EpisodeConfig
from vhaf.models.detector import Detector


def assert_as_if_uninterrupted(record, number):
    """Every loss, every score and every checkpoint, to the last bit."""
    study, trial = Study.parse(record.search.study), record.trial(number)
    dataset, threads = EpisodeTask.load(study).dataset, torch.get_num_threads()
    sources = sources_for(trial.params, resolve)
    detector = Detector(
        EpisodeConfig.from_params(trial.params), sources, CPU, seed=trial.seed, cache=EncoderCache(1)
    )
    trainer = trainer_for(study, detector, dataset.train, trial.seed)
    validation = EpisodeSampler(dataset.val, study.episode, "val").first(study.evaluation.val_episodes)
    assert len(trial.steps) > 1
    torch.set_num_threads(1)
    try:
        for recorded in trial.steps:
            step = trainer.step(study.asha.episodes_per_step, validation, dataset.val)
            assert (step.train_loss, step.figures()) == (recorded.train_loss, recorded.figures())
            if name := recorded.checkpoint:
                weights = read_weights(trial_folder(record.folder, number), name)
                assert not differing(weights, trainer.checkpoint(step))
    finally:
        torch.set_num_threads(threads)
