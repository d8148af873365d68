import shutil

import pytest
from mlflow import MlflowClient

from tests.tuning.driver.uninterrupted import assert_as_if_uninterrupted
from tests.tuning.records import assert_mirrored
from tuning.record.entries import ranked
from vhaf.models.config import EpisodeConfig
from vhaf.prediction.manifest import read_manifest

CONFIRM = ["--set", "top=2", "--set", "seeds=2", "--set", "reference=true"]


@pytest.mark.journey
def test_a_finished_search_is_confirmed_on_further_seeds_through_a_kill(machine, store, vhaf, finished):
    shutil.copytree(finished.machine.out, machine.out)
    machine.study, searched = finished.machine.study, machine.record().trials
    launched = machine.search(*CONFIRM, faults={"hold_at": 2})
    launched.wait_for(lambda: machine.events() and machine.record().trials[-1].steps)
    machine.kill()
    output = machine.search(*CONFIRM).finish()

    record, top = machine.record(), [trial.number for trial in ranked(searched)[:2]]
    reruns = record.trials[len(searched) :]
    assert record.searched == searched
    assert [(trial.origin, trial.seed) for trial in reruns] == [
        (origin, seed) for origin in (*top, None, None) for seed in (1, 2)
    ]
    assert {(trial.state, trial.episodes) for trial in reruns} == {("finished", 8)}
    assert reruns[0].params == reruns[1].params == record.trial(top[0]).params
    assert reruns[0].steps[0].train_loss != reruns[1].steps[0].train_loss
    assert_as_if_uninterrupted(record, reruns[0].number)
    for reference in reruns[4:]:
        paper = EpisodeConfig.usual_params(reference.model, 5, 5)
        for name in paper.keys() & {"lr", "m", "d3", "alpha", "tau"}:
            assert reference.kept_params[name] == paper[name]

    summary = machine.summary()
    best, *others = summary["confirmation"]
    assert best["auc"]["mean"] >= max(each["auc"]["mean"] for each in others)
    assert summary["best"]["val_auc"] == max(trial.best.val_auc for trial in record.trials)
    assert read_manifest(machine.out / "best").provenance.seed == summary["best"]["seed"]
    usual = sum(record.trial(number).best.val_auc for number in best["trials"]) / 2
    assert best["auc"]["mean"] == pytest.approx(usual)
    assert "the paper's setting of proto-slwla" in output
    assert "the paper&#39;s setting of vhaf" in (machine.out / "report.html").read_text()
    assert_mirrored(record, store.uri)
    assert "further seeds" in MlflowClient(store.uri).get_run(record.links.run_id).data.tags["verdict"]
    assert "Nothing is left to do" in vhaf("search", machine.study, "--out", machine.out, *CONFIRM).out
