"""What the first release stored still opens."""

import json
import shutil
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest

from tests.tuning.records import assert_mirrored
from tuning.record.folder import Folder
from tuning.record.record import Record

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
TEXT = "The package came late."


@pytest.fixture
def search(machine, home, monkeypatch, vhaf):
    shutil.copytree(RELEASED, machine.cwd, dirs_exist_ok=True)
    shutil.move(machine.cwd / "searches", home)
    monkeypatch.chdir(machine.cwd)
    Path("new.txt").write_text(TEXT)
    return next((home / "searches").iterdir())


def assert_as_released(line):
    released = json.loads((RELEASED / "predicted.json").read_bytes())
    assert line == released | {"scores": pytest.approx(released["scores"], abs=1e-4)}


def test_its_search_is_found_by_name_and_its_summary_keeps_every_value(search, vhaf):
    before = json.loads((search / "summary.json").read_bytes())
    assert "Nothing is left to do" in vhaf("search", "study.yaml").out
    vhaf("report", search)
    after = json.loads((search / "summary.json").read_bytes())
    assert after.keys() >= before.keys()
    assert after["best"] | {"run_id": None} == before["best"] | {"run_id": None}


def test_its_search_is_extended_and_gains_the_untrained_encoder(search, machine, vhaf):
    output = machine.start("vhaf", "search", "study.yaml", "--trials", 3).finish()
    record, summary = Record.open(Folder.at(search)), json.loads((search / "summary.json").read_bytes())
    assert (len(record.searched), record.search.format) == (3, 1)
    # Four episodes lose to no training.
    assert "The untrained one is shipped" in output
    assert summary["best"]["test_auc"] == summary["untrained"]["test_auc"]
    scored = vhaf("evaluate", search / "best", "--data", "sample", "--episodes", 3, "--json").out
    assert json.loads(scored)["auc"] == pytest.approx(summary["best"]["test_auc"], abs=0.01)
    assert_mirrored(record, record.links.tracking_uri)
    assert (
        record.search.study.keys()
        == json.loads(next(RELEASED.rglob("search.json")).read_bytes())["study"].keys()
    )
    assert "Best: trial 3" in output
    record.update_search(study=record.search.study | {"ships": "trained"})
    assert record.leader.role == "search"


def test_its_model_predicts_the_same_also_when_promoted(search, vhaf):
    vhaf("promote", search)
    for model in (search / "best", "models:/vhaf@champion"):
        assert_as_released(
            json.loads(vhaf("predict", model, "new.txt", "--support", "support.csv", "--json").out)
        )


def test_the_code_in_its_registered_versions_runs_on_this_library(search, tmp_path):
    examples = [{"text": row.text, "labels": [row.labels]} for row in pd.read_csv("support.csv").itertuples()]
    Path("support.json").write_text(json.dumps({"examples": examples}))
    code = str(shutil.copy("served_model.py.txt", "served_model.py"))
    artifacts = {"model": str(search / "best"), "support": "support.json"}
    mlflow.pyfunc.save_model(
        tmp_path / "version", python_model=code, artifacts=artifacts, pip_requirements=[]
    )
    assert_as_released(
        *mlflow.pyfunc.load_model(tmp_path / "version").predict(pd.DataFrame({"text": [TEXT]}))
    )
