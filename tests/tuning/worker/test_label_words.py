import shutil

import pytest

from tests.vhaf.helpers import CPU, sentences
from tuning.record.folder import Folder
from tuning.worker.label_words import candidates_for
from vhaf.augmentation.candidates import CandidateModel, Prompt
from vhaf.encoder.source import ModelSource, resolve

PROMPTS = [Prompt(text, "price") for text in sentences(130)]


def test_words_are_computed_once_for_searches_and_for_a_models_own_copy(
    tiny_bert, tmp_path, home, monkeypatch
):
    source, first, second = resolve(str(tiny_bert)), Folder.at(tmp_path / "a"), Folder.at(tmp_path / "b")
    found = candidates_for(PROMPTS, source, CPU, first)
    expected = CandidateModel(source, CPU)(PROMPTS)
    assert [[word for word, _ in found[each]] for each in PROMPTS] == [
        [word for word, _ in own] for own in expected
    ]
    monkeypatch.setattr(CandidateModel, "__call__", lambda *_: pytest.fail("it was asked again"))
    assert (
        candidates_for(PROMPTS, ModelSource("copy", "other", shutil.copytree(tiny_bert, tmp_path / "m")), CPU)
        == found
    )
    assert candidates_for(PROMPTS, source, CPU, second) == found
    shutil.rmtree(home)
    assert candidates_for(PROMPTS, source, CPU, second) == found
