import shutil

import numpy as np
import pytest

import vhaf
from tests.vhaf.helpers import MINILM, forbid_network, sentences
from tests.vhaf.prediction.cases import save_untrained, score_table, support_rows
from vhaf.errors import InputError


def test_label_words_need_no_network_and_no_other_folder(tiny_bert, tmp_path, monkeypatch):
    original = shutil.copytree(tiny_bert, tmp_path / "original")
    folders = [save_untrained(original, tmp_path / str(m), model="proto-slwla", m=m) for m in (0, 2)]
    shutil.rmtree(original)
    forbid_network(monkeypatch)
    plain, augmented = (
        score_table(vhaf.load(folder).with_support(support_rows(2, 2)).predict(sentences(5)))
        for folder in folders
    )
    assert np.isfinite(augmented).all()
    assert not np.allclose(plain, augmented, atol=1e-4)


def test_a_damaged_folder_is_refused(tiny_bert, tmp_path):
    folder = save_untrained(tiny_bert, tmp_path / "model")
    (folder / "head.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"damaged: head\.safetensors"):
        vhaf.load(folder)


def test_minilm_finds_one_label_two_or_none_in_new_sentences(cached_model, tmp_path):
    examples = {
        "battery": ["The battery lasts two days.", "It needs charging by noon.", "Battery life is poor."],
        "screen": [
            "The screen is bright.",
            "The display has dead pixels.",
            "Colours on the screen are dull.",
        ],
        "delivery": ["It arrived two days late.", "Shipping was fast.", "The courier lost my parcel."],
    }
    rows = [{"text": text, "labels": [name]} for name, texts in examples.items() for text in texts]
    folder = save_untrained(
        cached_model(MINILM).folder, tmp_path / "m", model="proto-slwla", special_tokens=True
    )
    texts = [
        "The package came a week late.",
        "Great battery, but the screen is dim.",
        "My uncle plays chess.",
    ]
    one, two, none = vhaf.load(folder).with_support(rows).predict(texts, explain=True)
    assert (one.labels, sorted(two.labels), none.labels) == (["delivery"], ["battery", "screen"], [])
    assert {name: words[0]["word"] for name, words in two.explanation.items()} == {
        "battery": "battery",
        "screen": "screen",
    }
