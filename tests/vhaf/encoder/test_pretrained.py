import shutil

import pytest
import safetensors.torch

from tests.vhaf.helpers import CPU
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import resolve
from vhaf.errors import InputError


@pytest.fixture
def folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "copy")


def load(folder):
    return load_encoder(resolve(str(folder)), CPU.device)


def test_an_encoder_is_loaded_once(tiny_bert):
    assert load(tiny_bert) is load(tiny_bert)


def test_a_folders_revision_follows_its_content(tiny_bert, folder):
    assert resolve(str(folder)).revision == resolve(str(tiny_bert)).revision
    with (folder / "config.json").open("a") as file:
        file.write("\n")
    assert resolve(str(folder)).revision != resolve(str(tiny_bert)).revision


def test_an_unknown_name_is_refused(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="'no/such-model' is neither a folder nor"):
        resolve("no/such-model")


def test_a_folder_without_weights_is_refused(folder):
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="holds no model weights"):
        load(folder)


def test_a_folder_without_a_tokenizer_is_refused(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        load(folder)


def test_damaged_weights_are_refused_in_one_line(folder):
    (folder / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(InputError, match=r"^cannot load [^\n]*$"):
        load(folder)


def test_a_missing_weight_is_not_made_up(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    del weights["bert.encoder.layer.1.output.dense.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="lacks 1 of its weights"):
        load(folder)
