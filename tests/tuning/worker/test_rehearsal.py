import pytest

from benchmarks.simulated_gpu import Meter
from tests.tuning.launching import tiny_own_study, tiny_study
from tests.vhaf.training.cases import order_rows, write_csv
from tuning.cluster.plan import Plan
from tuning.driver.checkup import SavesAndPredicts
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks import task_type
from tuning.worker import rehearsal
from tuning.worker.rehearsal import rehearse
from tuning.worker.worker import Worker
from vhaf.compute import memory
from vhaf.errors import VhafError
from vhaf.models.vhaf import VHAF
from vhaf.training.trainer import Trainer


@pytest.fixture
def stage(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)

    def build(task="episodes", **space):
        rows = write_csv(tmp_path / "rows.csv", order_rows(300))
        written = tiny_study(tiny_bert) if task == "episodes" else tiny_own_study(tiny_bert, rows)
        study = Study.parse(written | {"space": written["space"] | space})
        loaded, pretrained = task_type(study).load(study).settled(), PretrainedModels.fetch(study)
        worker = Worker(pretrained.sources.__getitem__, study.resources, Plan(1, 0, 1, False, 1))
        return worker, loaded, pretrained.heaviest(study)

    return build


def test_the_heaviest_configuration_is_rehearsed(stage):
    *_, (vhaf, _) = stage(frozen_layers={"int": [0, 2]}, averaging=[0, 8])
    assert (vhaf["frozen_layers"], vhaf["averaging"], vhaf["d3"]) == (0, 8, 32)


@pytest.mark.parametrize("task", ["episodes", "own"])
def test_the_memory_estimate_covers_a_longer_trial_without_much_to_spare(stage, monkeypatch, task):
    worker, loaded, heaviest = stage(task, m=0, frozen_layers=0, model="vhaf")
    # As on a GPU, where tensors are what is counted and all of the validation is rehearsed.
    monkeypatch.setitem(rehearsal._VALIDATED_SENTENCES, False, 100_000)
    monkeypatch.setitem(rehearsal._UPDATES, False, 2)
    with Meter("cpu") as rehearsed:
        monkeypatch.setattr(memory, "peak_bytes", lambda hardware: rehearsed.peak)
        estimate = rehearse(worker, loaded.training, heaviest).needed_bytes(0) - memory.CONTEXT_BYTES
    trial = Trial(number=0, params=heaviest[0], seed=5, started=0)
    with Meter("cpu") as measured:
        loaded.training.step(loaded.training.trainer(trial, worker), 20)
    assert measured.peak < estimate < 1.5 * measured.peak


@pytest.mark.parametrize("task", ["episodes", "own"])
def test_a_round_trip_passes_and_finds_a_broken_resume(stage, task, tmp_path, monkeypatch):
    worker, loaded, heaviest = stage(task)
    arguments = worker, loaded.training, heaviest, SavesAndPredicts(loaded, Folder.at(tmp_path / "scratch"))
    assert [pace.model for pace in rehearse(*arguments).paces] == loaded.study.kind.config.usual_models
    monkeypatch.setattr(Trainer, "load_state", lambda self, state: None)
    with pytest.raises(VhafError, match=r" fails on .* after a resume"):
        rehearse(*arguments)


def test_a_model_that_does_not_fit_gets_a_whole_gpu_and_is_not_refused(stage, monkeypatch):
    def run_out(*arguments):
        raise MemoryError

    worker, loaded, heaviest = stage()
    monkeypatch.setattr(VHAF, "loss", run_out)
    found = rehearse(worker, loaded.training, heaviest)
    assert (found.ran_out, found.trials_that_fit(0)) == (["vhaf"], 1)
