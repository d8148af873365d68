"""A real search on the user's own classes, and what follows it."""

import json
import shutil

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow import MlflowClient
from safetensors.torch import load_file
from sklearn.metrics import f1_score

from tests.tuning.launching import tiny_own_study
from tests.tuning.records import assert_mirrored
from tests.vhaf.own.cases import KEYWORDS, keyword_rows, order_rows, write_csv
from tuning.promotion import aliases
from tuning.record.entries import ranked
from tuning.record.folder import Folder
from tuning.record.record import Record
from vhaf.storage.manifest import read_manifest
from vhaf.storage.model_folder import read_fitted

FRESH = order_rows(200, seed=1)


@pytest.fixture
def search(finished_own, store, tmp_path):
    return shutil.copytree(finished_own.machine.out, tmp_path / "search")


def test_the_winner_is_ranked_by_its_objective_and_beats_the_untrained_encoder(finished_own):
    summary = finished_own.machine.summary()
    best, untrained = summary["best"], summary["untrained"]
    assert [trial["role"] for trial in summary["trials"]] == ["search"] * 3
    assert best["val_ap"] == max(trial["val_ap"] for trial in summary["trials"]) > untrained["val_ap"]
    assert best.keys() == untrained.keys()
    assert best["test_f1"] > untrained["test_f1"]
    for said in ("Untrained encoder, on the same rows", "calibration error", "refitted on all 150 rows"):
        assert said in finished_own.output
        assert said in (finished_own.machine.out / "report.html").read_text()


def test_the_shipped_model_has_all_rows_and_the_tested_one_no_test_row(finished_own):
    out, record = finished_own.machine.out, finished_own.machine.record()
    checkpoint = out / f"trials/{record.leader.number:04d}" / record.leader.best.checkpoint
    assert len(read_fitted(out / "best").seen.keys_R) == 150
    assert len(load_file(checkpoint)["seen/keys_R"]) == 120
    assert read_manifest(out / "best").own.is_refitted
    assert not (out / "best" / "mlm").exists()


def test_the_printed_f1_is_what_predict_gives_on_fresh_rows(finished_own, vhaf, tmp_path):
    best, fresh = finished_own.machine.summary()["best"], write_csv(tmp_path / "fresh.csv", FRESH)
    lines = vhaf("predict", finished_own.machine.out / "best", fresh, "--json").out.splitlines()
    chosen = [[name in json.loads(line)["labels"] for name in KEYWORDS] for line in lines]
    found = f1_score([[name in names for name in KEYWORDS] for _, names in FRESH], chosen, average="macro")
    assert abs(found - best["test_f1"]) <= best["test_f1_margin"]


def test_mlflow_has_every_trial_and_the_untrained_encoder(finished_own):
    record, summary = finished_own.machine.record(), finished_own.machine.summary()
    assert_mirrored(record, record.links.tracking_uri)
    metrics = MlflowClient(record.links.tracking_uri).get_run(record.links.run_id).data.metrics
    assert metrics["untrained_test_f1"] == summary["untrained"]["test_f1"]
    assert metrics["best_val_ap"] == summary["best"]["val_ap"]


def test_the_report_has_the_diagnosis(finished_own):
    page = (finished_own.machine.out / "report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("classes", "confused", "mislabelled", "more-examples"))


def test_the_same_command_has_nothing_left_to_do_and_another_task_is_refused(finished_own, search, vhaf):
    assert "Nothing is left to do" in vhaf("search", finished_own.machine.study, "--out", search).out
    assert "the task own, not episodes" in vhaf("search", "quick", "--out", search, status=2).err


def test_a_promoted_model_serves_without_a_support_set(search, vhaf, store, monkeypatch):
    assert "loads and predicts in a fresh process" in vhaf("promote", search).out
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    served, texts = (
        mlflow.pyfunc.load_model("models:/vhaf@champion"),
        pd.DataFrame({"text": dict(FRESH).keys()}),
    )
    assert served.predict(texts)[0]["scores"].keys() == KEYWORDS.keys()
    assert not any(row["labels"] for row in served.predict(texts, {"precision": 1 - 1e-12}))


def test_the_gate_uses_only_rows_that_neither_has_trained_on(
    finished_own, search, vhaf, monkeypatch, tmp_path
):
    monkeypatch.setattr(aliases, "verify", lambda *arguments, **options: None)
    vhaf("promote", search, "--trial", ranked(Record.open(Folder.at(search)).trials)[-1].number)
    monkeypatch.setattr("tuning.promotion.gate.decide", lambda gains: (False, "kept for the next case"))
    printed = vhaf("promote", search, status=1).out
    assert "On 120 validation rows that neither had trained on" in printed
    assert "answers as it did before" in printed
    trained = finished_own.machine.folder / "rows.csv"
    assert "0 are new to both" in vhaf("promote", search, "--data", trained, status=1).err
    new = [row for row in FRESH if row not in order_rows(150)]
    mixed = write_csv(tmp_path / "mixed.csv", [*new, *order_rows(150)])
    assert f"On {len(new)} rows of {mixed}" in vhaf("promote", search, "--data", mixed, status=1).out


@pytest.mark.journey
def test_where_training_does_not_help_the_untrained_encoder_is_shipped(machine, tiny_bert, vhaf, tmp_path):
    """Keywords are all that the untrained regression needs, and this learning rate ruins a head."""
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", keyword_rows(100)))
    study["space"] |= {"m": 0, "lr": 1.0, "head_lr": 100.0, "ridge_penalty": 1e6, "model": "vhaf"}
    machine.study.write_text(json.dumps(study))
    assert "Training did not help" in machine.search("--trials", 1).finish()
    summary = machine.summary()
    assert summary["best"]["role"] == summary["trials"][summary["best"]["number"]]["role"] == "untrained"
    assert summary["best"]["test_f1"] == summary["untrained"]["test_f1"]
    assert read_manifest(machine.out / "best").provenance.episodes == 0
    assert_mirrored(machine.record(), machine.record().links.tracking_uri)
    assert "Nothing is left to do" in vhaf("search", machine.study, "--out", machine.out, "--trials", 1).out


def test_train_writes_a_model_that_knows_its_classes(finished_own, vhaf, tmp_path):
    assert "vhaf score" in vhaf("train", finished_own.machine.study, "--out", "model").out
    found = json.loads(vhaf("score", "model", write_csv(tmp_path / "fresh.csv", FRESH), "--json").out)
    assert found["classes"].keys() == KEYWORDS.keys()
