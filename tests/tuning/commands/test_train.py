import json

from vhaf.prediction.manifest import read_manifest


def test_a_trained_folder_scores_on_validation_as_training_said(machine, vhaf, tmp_path):
    settings = ["--set=precision=auto", "--set=seed=7", "--set=d3=8"]
    announced = vhaf("train", machine.study, *settings, "--out", "model").out
    assert "d3=8" in announced
    assert "tau=" not in announced  # it has no effect on learnt thresholds
    manifest = read_manifest(tmp_path / "model")
    assert (manifest.provenance.seed, manifest.params["d3"]) == (7, 8)
    printed = vhaf("evaluate", "model", "--data", "sample", "--split", "val", "--episodes", 6, "--json").out
    scores = json.loads(printed)
    assert abs(scores["auc"] - manifest.provenance.metrics["val_auc"]) < 1e-6
    assert abs(scores["f1"] - manifest.provenance.metrics["val_f1"]) < 1e-6
    assert "already exists" in vhaf("train", machine.study, "--out", "model", status=2).err
    vhaf("train", machine.study, "--set=seed=8", "--out", "model", "--force")
    assert read_manifest(tmp_path / "model").provenance.seed == 8
    assert (
        "was trained on" in vhaf("evaluate", "model", "--data", "sample", "--split=train", "--episodes=1").err
    )


def test_only_own_classes_are_refitted(machine, vhaf):
    assert "trains on episodes" in vhaf("train", machine.study, "--refit", "--out", "model", status=2).err
