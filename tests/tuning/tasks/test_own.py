"""A real search on the user's own classes, and what follows it."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from safetensors.torch import load_file
from sklearn.metrics import f1_score

from tests.tuning.launching import tiny_own_study
from tests.tuning.records import assert_mirrored
from tests.vhaf.training.cases import KEYWORDS, judged_rows, keyword_rows, order_rows, write_csv
from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.promotion import aliases
from tuning.record.entries import ranked
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.record.selection import Lead
from tuning.record.weights import best_checkpoint
from tuning.studies.study import Study
from tuning.tasks.own import OwnTask
from tuning.tasks.task import provenance_of
from tuning.worker.worker import Worker
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.metrics.estimates import Estimate
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.model_folder import read_fitted

FRESH = order_rows(200, seed=1)


@pytest.fixture
def search(finished_own, store, tmp_path):
    return shutil.copytree(finished_own.machine.out, tmp_path / "search")


def test_the_first_trial_wins_unless_another_leads_it_and_it_beats_the_untrained_encoder(finished_own):
    summary, selection = finished_own.machine.summary(), finished_own.machine.record().search.selection
    best, first, untrained = summary["best"], summary["first"], summary["untrained"]
    assert [trial["role"] for trial in summary["trials"]] == ["search"] * 3
    assert (first["number"], first["state"], selection.incumbent) == (0, "finished", 0)
    assert best["number"] == selection.best
    assert best["val_ap"] >= first["val_ap"] > untrained["val_ap"]
    assert best.keys() == first.keys() == untrained.keys()
    gained = f"Training gained {100 * (first['test_f1'] - untrained['test_f1']):+.1f} points"
    assert summary["verdict"][0].startswith(gained) and summary["verdict"][1].startswith("Searching gained")
    assert all(sentence in finished_own.output for sentence in summary["verdict"])
    assert best["test_f1"] > untrained["test_f1"]
    for said in (
        "Untrained encoder, on the same rows",
        "More labels",
        "calibration error",
        "train on all 150 rows",
    ):
        assert said in finished_own.output
        assert said in (finished_own.machine.out / "report.html").read_text()


def test_the_shipped_model_has_all_rows_and_the_tested_one_no_test_row(finished_own):
    out, record = finished_own.machine.out, finished_own.machine.record()
    checkpoint = out / f"trials/{record.leader.number:04d}" / record.leader.best.checkpoint
    assert len(read_fitted(out / "best").seen.keys_R) == 150
    assert len(load_file(checkpoint)["seen/keys_R"]) == 120
    assert read_manifest(out / "best").own.is_refitted
    assert not (out / "best" / "mlm").exists()


def test_the_printed_f1_is_what_predict_gives_on_the_test_rows(finished_own, vhaf, tmp_path):
    record, best = finished_own.machine.record(), finished_own.machine.summary()["best"]
    task = OwnTask.load(Study.parse(record.search.study))
    # Junk and a text longer than the encoder reads, which only the served classifier treats as such.
    hard = [("????", ["cost"]), (". ".join(["battery the a was"] * 40 + ["price so very"]), ["cost"])]
    task.split = replace(task.split, test=(rows := task.split.test + Rows.of(hard, list(KEYWORDS))))
    worker = Worker(resolve, task.study.resources, Plan.make(task.study, Cluster.find(), 0))
    checkpoint = best_checkpoint(record.folder, record.leader)
    task.export(record.leader, checkpoint, provenance_of(record.search, record.leader, {}), worker, Path("m"))
    file = write_csv(tmp_path / "test.csv", [(text, rows.labels(row)) for row, text in enumerate(rows.texts)])
    lines = vhaf("predict", "m", file, "--json").out.splitlines()
    chosen = np.array([[name in json.loads(line)["labels"] for name in KEYWORDS] for line in lines])
    assert not chosen[-2].any()
    assert best["test_f1"] == pytest.approx(f1_score(rows.labels_RN[:-2], chosen[:-2], average="macro"))
    tested = task.test(record.leader, checkpoint, worker)["test_f1"]
    assert tested == pytest.approx(f1_score(rows.labels_RN, chosen, average="macro"))


def test_mlflow_has_every_trial_and_the_untrained_encoder(finished_own):
    record, summary = finished_own.machine.record(), finished_own.machine.summary()
    assert_mirrored(record, record.links.tracking_uri)
    metrics = MlflowClient(record.links.tracking_uri).get_run(record.links.run_id).data.metrics
    assert metrics["untrained_test_f1"] == summary["untrained"]["test_f1"]
    assert metrics["first_test_f1"] == summary["first"]["test_f1"]
    client = MlflowClient(record.links.tracking_uri)
    (winner,) = client.search_runs([record.links.experiment_id], "tags.winner = 'true'")
    assert winner.info.run_name.startswith(f"★ {summary['best']['number']} ")
    view = client.get_experiment(record.links.experiment_id).tags["mlflow.sharedViewState.trials"]
    assert json.loads(view)["orderByKey"] == "metrics.`best_val_ap`"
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
    record = Record.open(Folder.at(search))
    holder = next(trial for trial in ranked(record.trials) if trial is not record.leader)
    vhaf("promote", search, "--trial", holder.number)
    monkeypatch.setattr("tuning.promotion.gate.decide", lambda *_: (False, "kept for the next case"))
    printed = vhaf("promote", search, status=1).out
    assert "On 30 test rows that chose neither model" in printed and "before their refit" in printed
    trained = finished_own.machine.folder / "rows.csv"
    assert "0 are new to both" in vhaf("promote", search, "--data", trained, status=1).err
    new = [row for row in FRESH if row not in order_rows(150)]
    mixed = write_csv(tmp_path / "mixed.csv", [*new, *order_rows(150)])
    assert f"On {len(new)} rows of {mixed}" in vhaf("promote", search, "--data", mixed, status=1).out
    vhaf("promote", search, "--force")
    printed = vhaf("promote", search, "--data", mixed).out
    assert f"On {len(new)} rows" in printed and "Against the previous holder, version 1" in printed


@pytest.mark.journey
def test_a_second_round_keeps_the_test_rows_and_ships_two_encoders_with_polarity(
    machine, tiny_bert, vhaf, tmp_path
):
    (labelled := tmp_path / "labelled").mkdir()
    rows, first = judged_rows(400), tmp_path / "round-1"
    write_csv(labelled / "rows.csv", [*rows[:200], ("the odd one", ["rare"])])
    other = shutil.copytree(tiny_bert, tmp_path / "other")
    study = tiny_own_study(tiny_bert, labelled) | {"format": 3, "split": {"folds": 1}}
    study["space"] |= {"m": 0, "model": "class-vectors", "encoder": [str(tiny_bert), str(other)]}
    machine.study.write_text(json.dumps(study | {"asha": {"episodes_per_step": 30, "max_steps": 1}}))
    output = machine.search("--trials", 1).finish()
    assert (
        "over all 4 classes. Over the 3" in output
        and "too few rows to work, and need 8: 'rare' (1)" in output
    )
    machine.out.rename(first)
    vhaf(
        "suggest",
        first / "best",
        write_csv(tmp_path / "pool.csv", [(text, []) for text, _ in rows]),
        "--out",
        labelled / "next.csv",
        "--rows",
        50,
    )
    sheet = pd.read_csv(labelled / "next.csv")
    sheet.assign(labels=[dict(rows)[text][0] for text in sheet.text]).to_csv(
        labelled / "next.csv", index=False
    )
    output = machine.search("--trials", 6, "--warm-start", first).finish()
    summary, record = machine.summary(), machine.record()
    assert summary["over_earlier"]["rows"] == 50 and "on 50 test rows that chose neither" in output
    assert summary["best"]["test_pair_f1"] > 0 < summary["best"]["val_polarity_accuracy"]
    assert record.search.selection.partners
    # Whether two copies of one encoder gain together is luck, so here they are made to.
    shown = Lead(score=1, likelihood=Estimate(1, 0))
    partners = dict.fromkeys(record.search.selection.partners, shown)
    record.update_search(
        selection=record.search.selection.model_copy(update={"partners": partners}), winner=None
    )
    first.rename(tmp_path / "moved")
    output = machine.search("--trials", 6).finish()
    assert "together against the first" in output and read_manifest(machine.out / "best").has_partner
    assert machine.summary()["partner"]["number"] in partners
    assert "loads and predicts in a fresh process" in vhaf("promote", machine.out).out
    machine.search("--trials", 6, "--set", "prediction_cost=1").finish()
    assert not (machine.summary()["partner"] or (machine.out / "best" / "partner" / "model.json").exists())


@pytest.mark.journey
def test_where_training_does_not_help_the_untrained_encoder_is_shipped(machine, tiny_bert, vhaf, tmp_path):
    """Keywords are all that the untrained regression needs, and this learning rate ruins a head."""
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", keyword_rows(100)))
    study["space"] |= {"m": 0, "lr": 1.0, "head_lr": 100.0, "ridge_penalty": 1e6, "model": "class-vectors"}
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


@pytest.mark.journey
def test_a_search_is_confirmed_on_further_seeds(finished_own, machine):
    shutil.copytree(finished_own.machine.out, machine.out)
    machine.study = finished_own.machine.study
    assert (
        "Over 2 further seeds" in machine.search("--set", "top=2", "--set", "confirmation.seeds=2").finish()
    )
    summary = machine.summary()
    best, second = summary["confirmation"]
    assert best["ap"]["mean"] >= second["ap"]["mean"]
    assert (summary["best"]["number"], summary["best"]["role"]) == (best["trials"][0], "rerun")


@pytest.mark.journey
def test_class_vectors_and_a_few_shot_head_are_compared(machine, tiny_bert, tmp_path):
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", keyword_rows(150)))
    study["space"] |= {"m": 0}
    machine.study.write_text(json.dumps(study | {"episode": {"ways": 3, "shots": 2, "queries": 2}}))
    command = ["compare", machine.study, "--models", "class-vectors,vhaf", "--seeds", 2, "--out", machine.out]
    output = machine.start("vhaf", *command).finish()
    assert re.findall(r"^\| (\S+) \| \d+\.\d+ ±", output, re.MULTILINE) == ["class-vectors", "vhaf"]
