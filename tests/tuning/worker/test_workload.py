import pytest

from tests.tuning.launching import tiny_study
from tests.vhaf.helpers import differing
from tuning.cluster.plan import Plan
from tuning.record.entries import RecordedStep, Trial
from tuning.record.folder import Folder
from tuning.record.tables import read_table
from tuning.record.weights import write_weights
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.episodes import EpisodeTask
from tuning.worker.workload import Kit, Workload
from vhaf.augmentation.labels import prompts_of


@pytest.mark.parametrize("saved_after", [None, 1, 3])
def test_steps_since_the_resume_state_are_replayed_to_the_last_bit(
    tiny_bert, tmp_path, monkeypatch, saved_after
):
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    study, folder = Study.parse(tiny_study(tiny_bert)), Folder.at(tmp_path)
    pretrained, practice = PretrainedModels.fetch(study), EpisodeTask.load(study).practice
    workload = Workload(Kit(study, Plan(1, 0, 1, False, 1), pretrained.sources.__getitem__), practice)
    # Steps of three episodes end in a short update, which the replay must repeat.
    trial = Trial(
        number=0, params=pretrained.heaviest(study)[0] | {"episodes_per_update": 2, "averaging": 4}, started=0
    )
    whole, _ = workload.start(trial, folder)
    for count in (1, 2, 3):
        trial = trial.but(steps=[*trial.steps, RecordedStep(**practice.step(whole, 3).model_dump(), at=0)])
        if count == saved_after:
            write_weights(folder, "state", whole.state())
            trial = trial.but(resume="state")
    assert not differing(workload.start(trial, folder)[0].state(), whole.state())


def test_label_words_are_found_step_by_step_and_kept_in_the_search(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    study, folder = Study.parse(tiny_study(tiny_bert)), Folder.at(tmp_path / "search")
    study = study.but(space=study.space | {"m": 1})
    pretrained, task = PretrainedModels.fetch(study), EpisodeTask.load(study)
    kit = Kit(study, Plan(1, 0, 1, False, 1), pretrained.sources.__getitem__, folder)
    trial = Trial(number=0, params=pretrained.heaviest(study)[0], started=0)
    trainer, _ = Workload(kit, task.practice).start(trial, folder)
    on_val = prompts_of(task.sampler("val"), study.evaluation.val_episodes, "support")
    for _ in range(2):
        task.practice.step(trainer, study.asha.episodes_per_step)
        kept = {
            (row["sentence"], row["label"])
            for name in folder.files()
            for row in read_table(folder, name).to_pylist()
        }
        assert kept == on_val | prompts_of(task.sampler("train"), trainer.episodes, "support")
