import gc
import pickle
import shutil
import tempfile

import numpy as np
import pandas as pd
import pytest

import vhaf
from tests.vhaf.prediction.cases import save_untrained, support_rows
from tests.vhaf.training.cases import keyword_rows
from vhaf.errors import InputError

TEXTS = [text for text, _ in keyword_rows(5, seed=1)]


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_a_model_and_its_classifiers_answer_as_before_though_the_folder_is_gone(fitted_model, tmp_path):
    model = vhaf.load(shutil.copytree(fitted_model, tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    aimed = model.with_target(recall=0.6)
    rows = [{"text": "so good", "labels": {"A1": 0}.keys()}, {"text": "so bad", "labels": []}, "fit"]
    added = aimed.with_support(iter(rows), {"A1": "the food"})
    rows.clear()
    assert list(again(again(model)).predict(TEXTS, True)) == list(model.predict(TEXTS, True))
    assert (
        again(aimed).classifier().thresholds == aimed.classifier().thresholds != model.classifier().thresholds
    )
    assert list(again(added).predict(TEXTS, True)) == list(added.predict(TEXTS, True))


def test_a_pickle_of_the_first_format_opens(fitted_model):
    files = {
        path.relative_to(fitted_model).as_posix(): path.read_bytes()
        for path in fitted_model.rglob("*")
        if path.is_file()
    }
    stored = {"format": 1, "files": files, "support": None, "exact": False, "target": {"recall": 0.6}}
    arguments = pickle.dumps((stored | {"is_classifier": True},), protocol=0).removesuffix(pickle.STOP)
    opened = pickle.loads(b"cvhaf.prediction.pickling\nunpickled\n" + arguments + pickle.REDUCE + pickle.STOP)
    assert opened.thresholds == vhaf.load(fitted_model).with_target(recall=0.6).classifier().thresholds


def test_label_words_still_work_and_no_folder_is_left(tiny_bert, tmp_path, monkeypatch):
    model = vhaf.load(save_untrained(tiny_bert, tmp_path / "model", model="proto-slwla", m=2))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    copied = again(model)
    before, after = (list(each.with_support(support_rows(2, 2)).predict(TEXTS)) for each in (model, copied))
    assert before == after
    del copied
    gc.collect()
    assert not list(scratch.glob("vhaf-*"))


def test_a_file_that_was_overwritten_is_not_pickled(fitted_model, tmp_path):
    model = vhaf.load(shutil.copytree(fitted_model, tmp_path / "model"))
    (tmp_path / "model/encoder/config.json").write_text("{}")
    with pytest.raises(InputError, match=r"config\.json has changed since"):
        pickle.dumps(model)


def test_predictions_can_be_a_column(fitted_model):
    model, frame = vhaf.load(fitted_model), pd.DataFrame({"review": TEXTS}, np.arange(5)[::-1])
    expected = list(model.predict(iter(TEXTS)))
    assert list(frame.assign(x=model.predict(frame.review)).x) == expected
    assert list(pd.Series(model.predict(frame))) == expected
    assert list(pd.DataFrame(model.predict(TEXTS)).labels) == [each.labels for each in expected]
    coming = model.predict(TEXTS)
    assert (next(coming), len(coming), list(coming)) == (expected[0], 4, expected[1:])
