"""scikit-learn's interface, whose `fit` runs the commands."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, get_tags

from tests.vhaf.training.cases import KEYWORDS, keyword_rows, write_csv
from tuning.cli import main
from vhaf import AspectClassifier
from vhaf.errors import InputError
from vhaf.metrics.answers import example_counts

SHORT = {"episodes_per_step": 40, "min_steps": 1, "max_steps": 1, "folds": 1, "val_share": 0.3}
SHORT |= {"lr": 3e-3, "head_lr": 1e-2, "averaging": 10, "d3": 16, "frozen_layers": 0, "m": 0}
ROWS, FRESH = keyword_rows(200), keyword_rows(30, seed=1)


def frame_of(rows):
    cells = [(text, ", ".join(names) or None) for text, names in rows]
    return pd.DataFrame(cells, range(2 * len(rows), 0, -2), ["review", "labels"])


def one_hot(rows, classes=tuple(KEYWORDS)):
    return pd.DataFrame([{name: int(name in own) for name in classes} for _, own in rows])


def run_here(command, quiet):
    """A new process would spend most of its time on imports. The journey starts real ones."""
    printed, said = io.StringIO(), io.StringIO()
    with redirect_stdout(printed), redirect_stderr(said), pytest.raises(SystemExit) as ended:
        main(command[3:])
    if ended.value.code:
        raise InputError(said.getvalue())
    return json.loads(printed.getvalue())


@pytest.fixture(scope="module")
def new(tiny_bert):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vhaf.searching._run", run_here)
        yield lambda **more: AspectClassifier(encoder=tiny_bert, settings=SHORT, **more)


@pytest.fixture(scope="module")
def fitted(new):
    return new().fit(frame_of(ROWS).review, frame_of(ROWS).labels)


def test_it_keeps_the_conventions_that_need_no_numbers():
    model = AspectClassifier(time="10m", settings={"seed": 1})
    for name in ("no_attributes_set_in_init", "get_params_invariance", "set_params", "valid_tag_types"):
        getattr(estimator_checks, f"check_{name}")("AspectClassifier", model)
    assert clone(model).get_params() == model.get_params()
    assert is_classifier(model) and get_tags(model).classifier_tags.multi_label
    for use in model.predict, model.predict_proba, model.save, lambda texts: model.score(texts, ["a"]):
        with pytest.raises(NotFittedError):
            use(["a text"])


def test_it_learns_from_every_row_and_answers_as_the_commands_do(fitted, vhaf, tmp_path):
    fresh = frame_of([*FRESH, (None, [])])
    fresh["tags"] = fitted.predict(fresh.review)
    assert list(fitted.classes_) == list(KEYWORDS)
    assert list(example_counts(fitted.model_.classifier())) == list(one_hot(ROWS).sum())
    fitted.save("model")
    file = write_csv(tmp_path / "fresh.csv", FRESH)
    lines = list(map(json.loads, vhaf("predict", "model", file, "--json", "--exact").out.splitlines()))
    assert list(fresh.tags) == [*(line["labels"] for line in lines), []]
    scores = [list(line["scores"].values()) for line in lines]
    np.testing.assert_allclose(fitted.predict_proba(fresh)[:-1], scores, atol=1e-3)
    scored = json.loads(vhaf("score", "model", file, "--json", "--exact").out)["macro_f1"]
    assert fitted.score(fresh.review, fresh.labels) == pytest.approx(scored) and scored > 0.8
    assert fitted.score(fresh.review[:-1], one_hot(FRESH).to_numpy()) == pytest.approx(scored)
    assert list(fitted.predict(["the price was so \ud83d"])) == [["cost"]]
    assert (fitted.predict([]).shape, fitted.predict_proba([]).shape) == ((0,), (0, 3))


def test_save_replaces_only_a_model_and_only_if_told(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    with pytest.raises(InputError, match="force=True"):
        fitted.save(tmp_path / "model")
    fitted.save(tmp_path / "model", force=True)
    with pytest.raises(InputError, match="holds other files"):
        fitted.save(tmp_path, force=True)


def test_a_matrix_keeps_its_columns_in_a_pipeline_under_cross_validation(new):
    classes = ["display", "never", "battery", "cost"]
    frame, y = frame_of(ROWS).assign(stars=3), one_hot(ROWS, classes)
    pipeline = make_pipeline(ColumnTransformer([("text", "passthrough", ["review"])]), new())
    split = [(np.arange(160), np.arange(160, 200))]
    found = cross_validate(pipeline, frame, y, cv=split, scoring="f1_micro", return_estimator=True)
    (pipeline,), (f1,) = found["estimator"], found["test_score"]
    assert f1 > 0.8 and list(pipeline.classes_) == classes
    assert not pipeline.predict_proba(frame)[:, 1].any()
    assert pipeline.score(frame, y) == pipeline.score(frame, y.to_numpy()) > 0.8
    assert pipeline.score(frame, frame.labels) == pipeline.score(frame, y)


def test_a_question_says_how_to_answer_it_in_python(new):
    frame = frame_of([*ROWS, ("so it is", ["batery"])])
    with pytest.raises(InputError, match=r'(?s)the data frame, row 201.*settings=\{"skip_labels"'):
        new().fit(frame.review, frame.labels)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"out": "folder"}, "needs a time"),
        ({"settings": {"class_names": "a,b,c"}}, "with classes="),
        ({"settings": {"read": {"blank_rows": "unlabelled"}}}, "blank_rows does not apply"),
    ],
)
def test_a_parameter_that_cannot_be_obeyed_is_refused(params, cause):
    with pytest.raises(InputError, match=cause):
        AspectClassifier(**params).fit(frame_of(ROWS).review, one_hot(ROWS).to_numpy())


def test_importing_the_package_loads_no_library():
    code = "import sys, vhaf; assert not {'numpy', 'pandas', 'sklearn', 'torch'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


PROGRAM = """
import json, sys, joblib, vhaf
from sklearn.model_selection import cross_val_score

frame, matrix, given = joblib.load("given.joblib")
model = vhaf.AspectClassifier(trials=1, out=sys.argv[1], **given).fit(frame.review, frame.labels)
one_trial = vhaf.AspectClassifier(**given)
scores = cross_val_score(one_trial, frame.review, matrix, scoring="f1_macro", cv=2, n_jobs=2)
assert not {"ray", "tuning"} & sys.modules.keys()
joblib.dump((model, model.predict_proba(frame.review), scores), "found.joblib")
"""


@pytest.mark.journey
def test_a_search_in_a_bucket_and_parallel_folds_reach_another_process(machine, bucket, tiny_bert):
    frame, given = frame_of(ROWS), {"encoder": tiny_bert, "settings": SHORT | {"cpus_per_trial": 1}}
    joblib.dump((frame, one_hot(ROWS).to_numpy(), given), machine.cwd / "given.joblib")
    (scratch := machine.folder / "scratch").mkdir()
    environment = {"TMPDIR": str(scratch), "OMP_NUM_THREADS": "1"}
    machine.start(sys.executable, "-c", PROGRAM, bucket.uri, environment=environment).finish()
    assert not list(scratch.glob("vhaf-*"))
    model, probabilities, scores = joblib.load(machine.cwd / "found.joblib")
    assert (model.search_["state"], model.search_["refitted_rows"]) == ("finished", len(ROWS))
    np.testing.assert_allclose(model.predict_proba(frame.review), probabilities, atol=1e-5)
    assert min(scores) > 0.7
