import json
import shutil

import pytest
import torch

import vhaf
from tests.vhaf.families import tiny_network
from tests.vhaf.helpers import CPU, METHODS, SHAPE, build_detector, forbid_network, sampler
from tests.vhaf.prediction.cases import support_rows
from vhaf.errors import InputError
from vhaf.prediction.manifest import Provenance, read_manifest
from vhaf.prediction.model_folder import load_model, save_model
from vhaf.training.batches import EpisodeBatches
from vhaf.training.trainer import Trainer

PROVENANCE = Provenance(
    episode=SHAPE,
    seed=0,
    episodes=2,
    data_fingerprint="data",
    classes={"train": ["a"]},
    metrics={"val_auc": 0.5},
)


def results(detector):
    ((output, _),) = detector.eval()(sampler("test").first(2), batch_size=2)
    return torch.cat([output.scores_BQN.flatten(), output.thresholds_BQN.flatten()])


@pytest.fixture(scope="module")
def saved(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    save_model(build_detector(tiny_bert), PROVENANCE, folder)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "best")


def edit_manifest(folder, **fields):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_saved_loaded_and_served(tiny_bert, tmp_path, method):
    detector = build_detector(tiny_bert, {"lr": 0.01, "head_lr": 0.01, **METHODS[method]})
    Trainer(detector, EpisodeBatches(sampler())).train(2)
    save_model(detector, PROVENANCE, tmp_path)
    torch.testing.assert_close(results(load_model(tmp_path, CPU)), results(detector))
    rows = support_rows(3, 1, 2)
    predictions = vhaf.load(tmp_path).with_support(rows).predict([row["text"] for row in rows], explain=True)
    assert [each.labels for each in predictions] == [row["labels"] for row in rows]


@pytest.mark.parametrize(
    ("family", "params"),
    [(None, {}), (None, {"model": "proto-slwla", "m": 2, "max_tokens": 6}), ("t5", {}), ("modernbert", {})],
    ids=["vhaf", "proto-slwla with m", "t5", "modernbert"],
)
def test_a_moved_folder_gives_the_same_scores_with_no_network_and_no_other_file(
    tiny_bert, tmp_path, monkeypatch, family, params
):
    original = tmp_path / "original"
    if family:
        tiny_network(family, tiny_bert, original)
    else:
        shutil.copytree(tiny_bert, original)
    detector = build_detector(original, {"lr": 0.01, "head_lr": 0.01, **params})
    Trainer(detector, EpisodeBatches(sampler())).train(2)
    expected = results(detector)
    save_model(detector, PROVENANCE, tmp_path / "saved")
    shutil.rmtree(original)
    moved = (tmp_path / "saved").rename(tmp_path / "moved")
    forbid_network(monkeypatch)
    assert torch.equal(results(load_model(moved, CPU)), expected)
    assert (moved / "mlm").exists() == ("m" in params)


def test_the_manifest_keeps_the_provenance_and_lists_every_file(saved):
    manifest = read_manifest(saved)
    assert manifest.provenance == PROVENANCE
    files = {path.relative_to(saved).as_posix() for path in saved.rglob("*") if path.is_file()}
    assert files == {"model.json", *manifest.files}


def test_a_folder_in_use_is_not_overwritten(tiny_bert, folder):
    with pytest.raises(InputError, match="already exists"):
        save_model(build_detector(tiny_bert), PROVENANCE, folder)


def test_a_failed_save_leaves_nothing(tiny_bert, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("no space left")

    monkeypatch.setattr("vhaf.models.checkpoints.save", full_disk)
    with pytest.raises(OSError, match="no space left"):
        save_model(build_detector(tiny_bert), PROVENANCE, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["head.safetensors", "encoder/model.safetensors", "encoder/tokenizer.json"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load_model(folder, CPU)


def test_one_flipped_bit_is_found(folder):
    content = bytearray((folder / "head.safetensors").read_bytes())
    content[-1] ^= 1
    (folder / "head.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=r"head\.safetensors has changed"):
        load_model(folder, CPU)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"format": 1}', b"\xff"])
def test_a_damaged_manifest_is_named(folder, content):
    (folder / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json is damaged"):
        load_model(folder, CPU)


def test_a_later_format_asks_for_an_upgrade(folder):
    edit_manifest(folder, format=5)
    with pytest.raises(InputError, match=r"format 5.*upgrade"):
        load_model(folder, CPU)


def test_a_search_folder_points_to_its_best_model(folder):
    with pytest.raises(InputError, match=r"did you mean .*best\?"):
        load_model(folder.parent, CPU)
