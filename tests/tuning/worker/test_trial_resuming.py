import pytest

from tests.tuning.launching import tiny_study
from tests.vhaf.helpers import differing
from tuning.record.entries import RecordedStep, Trial
from tuning.record.folder import Folder
from tuning.record.tables import read_table
from tuning.record.weights import write_weights
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.episodes import EpisodeTask
from tuning.worker.trial import resumed
from tuning.worker.worker import Worker
from vhaf.augmentation.labels import plain_name


@pytest.mark.parametrize("saved_after", [None, 1, 3])
def test_steps_since_the_resume_state_are_replayed_to_the_last_bit(tiny_bert, tmp_path, saved_after):
    study, folder = Study.parse(tiny_study(tiny_bert)), Folder.at(tmp_path)
    pretrained, training = PretrainedModels.fetch(study), EpisodeTask.load(study).training
    worker = Worker(pretrained.sources.__getitem__, study.resources)
    # Steps of three episodes end in a short update, which the replay must repeat.
    trial = Trial(
        number=0, params=pretrained.heaviest(study)[0] | {"episodes_per_update": 2, "averaging": 4}, started=0
    )
    whole = resumed(training, trial, worker, folder)
    for count in (1, 2, 3):
        trial = trial.but(steps=[*trial.steps, RecordedStep(**training.step(whole, 3).model_dump(), at=0)])
        if count == saved_after:
            write_weights(folder, "state", whole.state())
            trial = trial.but(resume="state")
    assert not differing(resumed(training, trial, worker, folder).state(), whole.state())


def test_label_words_are_found_step_by_step_and_kept_in_the_search(tiny_bert, tmp_path):
    def prompts_of(split, count):
        supports = (episode.support for episode in task.sampler(split).first(count))
        return {
            (text, plain_name(name))
            for support in supports
            for at, name in enumerate(support.classes)
            for text in support.examples(at)
        }

    study, folder = Study.parse(tiny_study(tiny_bert)), Folder.at(tmp_path / "search")
    study = study.but(space=study.space | {"m": 1})
    pretrained, task = PretrainedModels.fetch(study), EpisodeTask.load(study)
    worker = Worker(pretrained.sources.__getitem__, study.resources, folder=folder)
    trial = Trial(number=0, params=pretrained.heaviest(study)[0], started=0)
    trainer = task.training.trainer(trial, worker)
    on_val = prompts_of("val", study.evaluation.val_episodes)
    for _ in range(2):
        task.training.step(trainer, study.asha.episodes_per_step)
        kept = {
            (row["sentence"], row["label"])
            for name in folder.files()
            for row in read_table(folder, name).to_pylist()
        }
        assert kept == on_val | prompts_of("train", trainer.episodes)
