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
from tuning.record.entries import now, ranked
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.record.split import read_split
from tuning.record.weights import best_checkpoint, read_predictions, selected
from tuning.studies.study import Study
from tuning.tasks.own import OwnTask
from tuning.tasks.task import provenance_of
from tuning.worker.worker import Worker
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.model_folder import read_fitted

FRESH = order_rows(200, seed=1)


@pytest.fixture
def search(finished_own, store, tmp_path):
    return shutil.copytree(finished_own.machine.out, tmp_path / "search")


def test_it_ends_in_five_lines_and_beats_the_untrained_encoder(finished_own):
    summary = finished_own.machine.summary()
    best, first, untrained = summary["best"], summary["first"], summary["untrained"]
    assert [trial["role"] for trial in summary["trials"]] == ["search"] * 3
    assert (first["number"], first["state"]) == (0, "finished")
    assert best["val_ap"] >= first["val_ap"] > untrained["val_ap"]
    assert best.keys() == first.keys() == untrained.keys()
    assert best["test_f1"] > untrained["test_f1"]
    blank, *ending, step = finished_own.output.splitlines()[-6:]
    assert (blank, ending) == ("", [f"{sentence}." for sentence in summary["verdict"]])
    assert f"macro-F1 {best['test_f1']:.1%} ± " in ending[1]
    assert f"gained {100 * (first['test_f1'] - untrained['test_f1']):.1f} points" in ending[2]
    assert step == f"Next, promote it: vhaf promote {finished_own.machine.out}"
    for said in (*ending[1:], "train on all 150 rows"):
        assert said in finished_own.output
        assert said in (finished_own.machine.out / "report.html").read_text()


def test_the_choice_is_replayed_with_no_checkpoint(finished_own, search):
    for path in search.glob("trials/*/checkpoint-*"):
        path.unlink()
    record = Record.open(Folder.at(search))
    assert selected(record).number == record.winner.number
    assert set(read_predictions(record.folder, record.first).left_out.keys_R) == set(
        read_split(record.folder).others_R
    )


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
    assert all(f'id="{name}"' in page for name in ("classes", "confused", "more-examples"))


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
    assert "On 30 test rows that are new to both models" in printed and "before their refit" in printed
    trained = finished_own.machine.folder / "rows.csv"
    assert "0 are new to both" in vhaf("promote", search, "--data", trained, status=1).err
    new = [row for row in FRESH if row not in order_rows(150)]
    mixed = write_csv(tmp_path / "mixed.csv", [*new, *order_rows(150)])
    assert f"On {len(new)} rows of {mixed}" in vhaf("promote", search, "--data", mixed, status=1).out
    vhaf("promote", search, "--force")
    printed = vhaf("promote", search, "--data", mixed).out
    assert f"On {len(new)} rows" in printed and "Against the previous holder, version 1" in printed


@pytest.mark.journey
def test_a_second_round_keeps_the_test_rows_and_gives_each_encoder_a_trial_with_polarity(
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
        and "need 8 labelled rows, and have fewer: 'rare' (1)" in output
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
    assert summary["over_earlier"]["rows"] == 50 and "on 50 test rows that neither was trained" in output
    assert summary["best"]["test_pair_f1"] > 0 < summary["best"]["val_polarity_accuracy"]
    assert {trial.params["encoder"] for trial in record.searched[:2]} == {str(tiny_bert), str(other)}
    first.rename(tmp_path / "moved")
    assert "Nothing is left to do" in machine.search("--trials", 6).finish()
    assert "loads and predicts in a fresh process" in vhaf("promote", machine.out).out


@pytest.mark.journey
def test_too_little_time_is_said_first_and_the_time_that_it_names_gives_a_whole_trial(
    machine, tiny_bert, tmp_path
):
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", order_rows(150)))
    study |= {
        "split": {"folds": 1},
        "budget": {"trials": 1},
        "asha": {"episodes_per_step": 5, "max_steps": 9},
    }
    study["space"] |= {"m": 0}
    machine.study.write_text(json.dumps(study))
    said, *_, step = machine.search("--time", "1s").finish().splitlines()[-5:]
    summary = machine.summary()
    assert said.startswith("1s was too short for a whole trial")
    assert summary["best"]["val_ap"] >= summary["untrained"]["val_ap"]
    assert "--time counts all launches" in machine.search("--time", "2s").finish()
    assert "too short" not in machine.search("--time", step.split()[-1]).finish()
    assert machine.summary()["best"]["episodes"] == 45


@pytest.mark.journey
def test_where_training_does_not_help_the_untrained_encoder_is_shipped(machine, tiny_bert, vhaf, tmp_path):
    """Keywords are all that the untrained regression needs, and this learning rate ruins a head."""
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", keyword_rows(100)))
    study["space"] |= {"m": 0, "lr": 1.0, "head_lr": 100.0, "ridge_penalty": 1e6, "model": "class-vectors"}
    machine.study.write_text(json.dumps(study))
    assert "Training gained nothing" in machine.search("--trials", 1).finish()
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
    started = now()
    output = machine.search("--set", "top=2", "--set", "confirmation.seeds=2").finish()
    record, (best, second) = machine.record(), machine.summary()["confirmation"]
    assert "Over 2 further seeds" in output and best["ap"]["mean"] >= second["ap"]["mean"]
    assert record.winner.number == selected(record).number
    # Reruns lie outside the time budget.
    before, rerunning = finished_own.machine.record().search, record.trials[3:]
    launch = (record.search.ended - started) / 1000
    assert (
        record.search.seconds - before.seconds < launch - (rerunning[-1].ended - rerunning[0].started) / 1000
    )


@pytest.mark.journey
def test_class_vectors_and_a_few_shot_head_are_compared(machine, tiny_bert, tmp_path):
    study = tiny_own_study(tiny_bert, write_csv(tmp_path / "rows.csv", keyword_rows(150)))
    study["space"] |= {"m": 0}
    machine.study.write_text(json.dumps(study | {"episode": {"ways": 3, "shots": 2, "queries": 2}}))
    command = ["compare", machine.study, "--models", "class-vectors,vhaf", "--seeds", 2, "--out", machine.out]
    output = machine.start("vhaf", *command).finish()
    assert re.findall(r"^\| (\S+) \| \d+\.\d+ ±", output, re.MULTILINE) == ["class-vectors", "vhaf"]
