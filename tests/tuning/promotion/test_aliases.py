import json
import shutil
from pathlib import Path

import pytest

from tests.vhaf.training.cases import judged_rows, save_trained, split_of
from tuning.promotion import aliases, candidate, gate
from tuning.record.entries import ranked

SUPPORT = "text,labels\nThe pasta was delicious.,food\nOur waiter ignored us.,service\n"


def holder(store):
    return store.client().get_model_version_by_alias("vhaf", "champion")


def test_one_checkpoint_is_one_version_that_needs_no_search_folder(search, machine, vhaf, store, unverified):
    vhaf("promote", search)
    assert "already" in vhaf("promote", search).out
    vhaf("promote", search, "--alias", "staging")
    record, client = machine.record(), store.client()
    (version,) = client.search_model_versions("name = 'vhaf'")
    assert version.run_id == record.links.trial_runs[record.leader.number]
    assert [(each.alias, each.version) for each in record.promotions()] == [("champion", 1), ("staging", 1)]
    logged = client.get_logged_model(version.source.removeprefix("models:/"))
    assert {metric.key: metric.value for metric in logged.metrics}["val_auc"] == record.leader.best.val_auc
    assert len(client.get_metric_history(version.run_id, "val_auc")) == len(record.leader.steps)

    Path("support.csv").write_text(SUPPORT)
    Path("input.txt").write_text("Lovely soup.\n")
    arguments = ("--support", "support.csv", "input.txt", "--json")
    from_folder = vhaf("predict", search / "best", *arguments).out
    shutil.rmtree(search)
    assert vhaf("predict", "models:/vhaf@champion", *arguments).out == from_folder
    assert json.loads(from_folder)["scores"].keys() == {"food", "service"}
    assert "did you mean 'champion'" in vhaf("predict", "models:/vhaf@champ", *arguments, status=2).err
    assert "has no version 2" in vhaf("predict", "models:/vhaf/2", *arguments, status=2).err
    assert not {"mlruns", "mlflow.db"} & {path.name for path in Path().iterdir()}


def test_the_gate_decides_force_overrides_and_rollback_returns(
    search, machine, vhaf, store, unverified, monkeypatch
):
    first, second, third = (trial.number for trial in ranked(machine.record().trials)[:3])
    vhaf("promote", search, "--trial", first)
    assert "had no holder before" in vhaf("rollback", status=1).err

    # Which of these untrained models is better is chance; `decide` has tests of its own.
    monkeypatch.setattr(gate, "decide", lambda *_: (False, "it is worse in macro-F1"))
    refusal = vhaf("promote", search, "--trial", second, status=1)
    assert "difference" in refusal.out
    assert "--force" in refusal.err
    assert holder(store).version == 1
    assert store.client().get_model_version("vhaf", 2).tags["gate.decision"] == "refused"

    vhaf("promote", search, "--trial", second, "--force")
    tags = holder(store).tags
    assert (holder(store).version, tags["gate.decision"], tags["gate.against_version"]) == (2, "forced", "1")
    f1 = {part: float(tags[f"gate.macro_f1_{part}"]) for part in ("candidate", "holder", "difference")}
    assert f1["difference"] == pytest.approx(f1["candidate"] - f1["holder"], abs=2e-5)

    monkeypatch.setattr(gate, "decide", lambda *_: (True, "it is better in macro-F1"))
    vhaf("promote", search, "--trial", third)
    decisions = [each.decision for each in machine.record().promotions()]
    assert decisions == ["promoted", "refused", "forced", "promoted"]
    for expected in (2, 1):
        vhaf("rollback")
        assert holder(store).version == expected


def test_a_champion_loses_a_class_only_by_force(search, vhaf, store, unverified, monkeypatch):
    monkeypatch.setattr(gate, "decide", lambda *_: (True, "it is better in macro-F1"))
    Path("support.csv").write_text(SUPPORT)
    vhaf("promote", search, "--support", "support.csv")
    for flags in [], ["--trial", 1]:
        assert "would lose the classes" in vhaf("promote", search, *flags, status=1).err
    assert holder(store).version == 1
    Path("support.csv").write_text(SUPPORT + "It was loud.,noise\n")
    assert "another support set" in vhaf("promote", search, "--support", "support.csv").out
    Path("support.csv").write_text(SUPPORT)
    Path("fresh.csv").write_text("text,labels\n" + "".join(f"Soup number {n}.,food\n" for n in range(40)))
    for flags in [], ["--data", "fresh.csv"]:  # on which it would be judged the better one
        refusal = vhaf("promote", search, "--support", "support.csv", *flags, status=1)
        assert "would lose the classes 'noise'" in refusal.err
    assert "forced" in vhaf("promote", search, "--force").out


def test_only_the_models_own_files_are_published(search, vhaf, store, unverified):
    (search / "best" / "labelled.csv").write_text("private")
    vhaf("promote", search)
    stored = [path.name for path in store.artifact_root.rglob("*")]
    assert (
        "head.safetensors" in stored,
        [name for name in stored if name.endswith((".jsonl", "labelled.csv"))],
    ) == (True, [])


def test_a_version_that_does_not_load_never_gets_the_alias(search, vhaf, store, monkeypatch):
    save = candidate.save_pyfunc

    def save_damaged(model, support, target, *identifiers):
        save(model, support, target, *identifiers)
        (target / "artifacts" / "model" / "head.safetensors").write_bytes(b"")

    monkeypatch.setattr(candidate, "save_pyfunc", save_damaged)
    assert "head.safetensors has changed" in vhaf("promote", search, "--force", status=1).err
    assert store.client().get_registered_model("vhaf").aliases == {}

    monkeypatch.setattr(candidate, "save_pyfunc", save)
    vhaf("promote", search)
    assert len(store.client().search_model_versions("name = 'vhaf'")) == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["promote", "nowhere"], "is not a search folder"),
        (["promote", "search", "--trial", 99], "there is no trial 99"),
        (["promote", "search", "--name", "x' OR '1"], "--name"),
        (["promote", "search", "--alias", "latest"], "--alias"),
        (["promote", "search", "--support", "missing.csv"], "missing.csv"),
        (["rollback"], "has no model named 'vhaf'"),
        (["prune", "nowhere"], "is not a search folder"),
    ],
)
def test_bad_input_is_named(search, vhaf, arguments, named):
    assert named in vhaf(*arguments, status=2).err
    assert not Path("nowhere").exists()


def test_a_model_that_finds_no_complaints_takes_even_a_free_alias_only_by_force(
    search, vhaf, store, unverified, monkeypatch, tiny_bert, judging_model, tmp_path
):
    assert gate.refusal_for_missed_complaints(judging_model) is None
    rows = [
        (text, [name.replace("negative", "positive") for name in names]) for text, names in judged_rows(200)
    ]
    lonely = split_of(rows, folds=1, val_share=0.5).folds.validation.texts[0]  # and nothing sets it apart
    rows = [
        (text, [name.replace("positive", "negative") for name in names] if text == lonely else names)
        for text, names in rows
    ]
    deaf = save_trained(tiny_bert, tmp_path / "deaf", rows, polarity_weight=1)
    monkeypatch.setattr(
        aliases, "refusal_for_missed_complaints", lambda _: gate.refusal_for_missed_complaints(deaf)
    )
    assert "finds hardly any of the complaints" in vhaf("promote", search, status=1).err
    assert not store.client().get_registered_model("vhaf").aliases
    assert "(forced: it finds hardly any" in vhaf("promote", search, "--force").out and holder(store)
