"""What a whole search leaves and prints."""

import os
import re
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient

from tests.tuning.records import assert_mirrored
from tuning.record.weights import read_predictions
from tuning.studies.files import load_study
from vhaf.prediction.manifest import read_manifest


def test_the_summary_names_every_trial_and_the_best_by_validation(finished):
    summary = finished.machine.summary()
    trials, best = summary["trials"], summary["best"]
    assert (summary["format"], summary["state"]) == (1, "finished")
    assert [trial["number"] for trial in trials] == list(range(6))
    assert {trial["state"] for trial in trials} == {"finished", "pruned"}
    assert all((trial["episodes"] == 8) == (trial["state"] == "finished") for trial in trials)
    assert best["val_auc"] == max(trial["val_auc"] for trial in trials)
    assert 0 < best["test_auc"] < 1
    table = pq.read_table(finished.machine.out / "trials.parquet")
    assert table["lr"].to_pylist() == [trial["params"]["lr"] for trial in trials]


def test_mlflow_mirrors_the_record(finished):
    record = finished.machine.record()
    assert_mirrored(record, record.links.tracking_uri)
    client = MlflowClient(record.links.tracking_uri)
    parent = client.get_run(record.links.run_id)
    assert parent.data.tags["data_fingerprint"] == record.search.data_fingerprint
    assert {"version.vhaf", "version.torch", "version.ray"} <= parent.data.tags.keys()
    assert parent.data.tags["version.ray"].startswith("2.56.") == ("VHAF_TEST_RAY" in os.environ)
    stored = client.download_artifacts(record.links.run_id, "study.yaml")
    assert load_study(stored).model_dump() == load_study(str(finished.machine.study)).model_dump()


def test_only_the_winner_and_the_first_trial_meet_the_test_classes(finished):
    record = finished.machine.record()
    client = MlflowClient(record.links.tracking_uri)
    runs = {number: client.get_run(run_id) for number, run_id in record.links.trial_runs.items()}
    tested = {number for number, run in runs.items() if "test_auc" in run.data.metrics}
    assert tested == {0, record.leader.number}


def test_the_best_folder_scores_as_the_search_said(finished, vhaf, tmp_path):
    best = finished.machine.summary()["best"]
    shutil.copytree(finished.machine.out / "best", tmp_path / "moved")
    assert read_manifest(tmp_path / "moved").params["lr"] == best["params"]["lr"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vhaf.compute.hardware.has_bfloat16", lambda device: False)  # as the study says
        printed = vhaf("evaluate", "moved", "--data", "sample", "--episodes", 6).out
    assert f"AUC {best['test_auc']:.2%}" in printed


def test_the_untrained_encoder_and_the_served_score_stand_beside_the_winner(finished):
    summary, record = finished.machine.summary(), finished.machine.record()
    best, untrained = summary["best"], summary["untrained"]
    assert untrained.keys() == best.keys()
    assert (untrained["episodes"], untrained["params"]["frozen_layers"]) == (0, 2)
    assert f"on all classes at once {best['test_served_f1']:.1%}" in finished.output
    assert (
        f"({untrained['test_served_f1']:.1%} to {summary['first']['test_served_f1']:.1%})" in finished.output
    )
    metrics = MlflowClient(record.links.tracking_uri).get_run(record.links.run_id).data.metrics
    assert metrics["untrained_val_auc"] == untrained["val_auc"]


def test_each_trial_has_stored_the_scores_of_its_best_steps_episodes(finished):
    record = finished.machine.record()
    for trial in record.trials:
        scores = read_predictions(record.folder, trial).scores
        assert (len(scores.auc_E), scores.auc.mean, scores.f1.mean) == (
            6,
            trial.best.val_auc,
            trial.best.val_f1,
        )
    assert len(list(finished.machine.out.rglob("predictions-*"))) == len(record.trials)


def test_no_resume_state_is_left(finished):
    assert list(finished.machine.out.rglob("checkpoint-*"))
    assert not list(finished.machine.out.rglob("resume-*"))


def test_the_log_is_plain_lines_of_our_own(finished):
    ours = r"$|(Study|Data|Budget|Resources|Folder|MLflow|Model|Report|Runs):|Trial \d"
    ours += r"|trial +model|─+$| +\d+ |6 trials:|The sample is|With no training| +- +prototypical"
    ours += r"|On the test classes|Training|Searching|Next, promote"
    assert [line for line in finished.output.splitlines() if not re.match(ours, line)] == []
    assert "\x1b" not in finished.output
    assert finished.output.endswith(f"vhaf promote {finished.machine.out}\n")


def test_nothing_is_left_outside_vhaf_home(finished):
    machine = finished.machine
    assert [*machine.home.iterdir(), *machine.cwd.iterdir(), *machine.processes()] == []


def test_the_embedded_ray_keeps_to_loopback(finished):
    if not finished.trace.exists():
        pytest.skip("strace is not installed")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', finished.trace.read_text()))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_same_budget_has_nothing_left_to_do(finished, vhaf, store, tmp_path):
    shutil.copytree(finished.machine.out, tmp_path / "copy")
    printed = vhaf("search", finished.machine.study, "--out", "copy").out
    assert "Nothing is left to do" in printed
    assert "6 trials:" in printed


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (["--set", "max_steps=5"], "asha.max_steps was 4 and is now 5"),
        (["--set", "lr=0.001"], "space.lr was"),
        (["--resplit"], "the sentences or labels differ"),
    ],
)
def test_another_search_is_refused_the_folder(finished, vhaf, change, named):
    machine = finished.machine
    assert named in vhaf("search", machine.study, "--out", machine.out, *change, status=2).err


def test_the_kept_thresholds_are_the_same_everywhere(finished):
    record, best = finished.machine.record(), finished.machine.summary()["best"]
    name = {"vhaf": "alpha", "proto-slwla": "tau"}[best["model"]]
    kept = max(best["thresholds"], key=lambda row: row["val_f1"])
    assert len(best["thresholds"]) == 16
    assert (best["params"][name], best["val_f1"]) == (kept[name], kept["val_f1"])
    assert read_manifest(finished.machine.out / "best").params[name] == kept[name]
    client = MlflowClient(record.links.tracking_uri)
    table = pd.read_csv(client.download_artifacts(best["run_id"], "thresholds.csv"))
    assert table[name].tolist() == pytest.approx([row[name] for row in best["thresholds"]])
    assert any(trial.kept_params != trial.params for trial in record.trials)


def test_each_trial_keeps_its_best_checkpoint_which_mlflow_holds_as_the_same_bytes(finished):
    for trial in finished.machine.record().trials:
        (path,) = finished.machine.out.glob(f"trials/{trial.number:04d}/checkpoint-*")
        (mirrored,) = finished.machine.vhaf_home.glob(f"mlflow/**/{path.name}")
        assert path.name == trial.best.checkpoint
        assert path.samefile(mirrored)
