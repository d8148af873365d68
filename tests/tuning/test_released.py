"""What earlier releases stored still opens."""

import json
import shutil
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest

from tests.tuning.records import assert_mirrored
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.tracking.store import Store
from vhaf.prediction.manifest import EARLIER_NAMES

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
SECOND, THIRD = RELEASED.with_name("format-2"), RELEASED.with_name("format-3")
TEXT = "The package came late."


@pytest.fixture
def unpack(machine, home, monkeypatch, vhaf):
    def searches_of(release):
        shutil.copytree(release, machine.cwd, dirs_exist_ok=True)
        shutil.move(machine.cwd / "searches", home)
        monkeypatch.chdir(machine.cwd)
        return sorted((home / "searches").iterdir())

    return searches_of


@pytest.fixture
def search(unpack):
    (folder,) = unpack(RELEASED)
    Path("new.txt").write_text(TEXT)
    return folder


def assert_as_released(line, part=None, release=SECOND):
    released = json.loads(((release if part else RELEASED) / "predicted.json").read_bytes())
    released = released[part] if part else released
    assert line == released | {"scores": pytest.approx(released["scores"], abs=1e-4)}


def test_its_search_is_found_by_name_and_its_summary_keeps_every_value(search, vhaf):
    before = json.loads((search / "summary.json").read_bytes())
    assert "Nothing is left to do" in vhaf("search", "study.yaml").out
    vhaf("report", search)
    after = json.loads((search / "summary.json").read_bytes())
    assert after.keys() >= before.keys()
    assert after["best"].pop("params").items() >= before["best"].pop("params").items()
    assert after["best"] | {"run_id": None} == before["best"] | {"run_id": None}


def test_its_search_is_extended_and_gains_the_untrained_encoder(search, machine, vhaf):
    output = machine.start("vhaf", "search", "study.yaml", "--trials", 3).finish()
    record, summary = Record.open(Folder.at(search)), json.loads((search / "summary.json").read_bytes())
    assert (len(record.searched), record.search.format) == (3, 4)
    # Four episodes lose to no training.
    assert "Training gained nothing" in output
    assert summary["best"]["test_auc"] == summary["untrained"]["test_auc"]
    scored = vhaf("evaluate", search / "best", "--data", "sample", "--episodes", 3, "--json").out
    assert json.loads(scored)["auc"] == pytest.approx(summary["best"]["test_auc"], abs=0.01)
    assert_mirrored(record, record.links.tracking_uri)
    assert "Trial 3 won" in output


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


@pytest.mark.parametrize(("release", "renamed"), [(SECOND, EARLIER_NAMES), (THIRD, {})])
def test_later_releases_searches_keep_their_winners_and_every_figure(unpack, vhaf, release, renamed):
    confirmed, own = unpack(release)
    for folder, study, names in (confirmed, "confirmed.yaml", {}), (own, "study.yaml", renamed):
        before = json.loads((folder / "summary.json").read_bytes())
        assert "Nothing is left to do" in vhaf("search", study).out
        after = json.loads((folder / "summary.json").read_bytes())
        pairs = zip([before["best"], *before["trials"]], [after["best"], *after["trials"]], strict=True)
        for old, new in pairs:
            assert new["params"].items() >= old["params"].items()
            same = {name: new[name] for name in ("run_id", "params")}
            assert new == old | same | {"model": names.get(old["model"], old["model"])}
        assert after.keys() >= before.keys() and after["playoff"] == before["playoff"]
        assert (after["partner"] or {}).get("number") == (before.get("partner") or {}).get("number")
        for old, new in zip(before["confirmation"] or (), after["confirmation"] or (), strict=True):
            assert new.items() >= old.items()


@pytest.mark.parametrize("release", [SECOND, THIRD])
def test_later_releases_models_exports_and_versions_keep_their_scores(unpack, vhaf, release):
    """The third's model has a partner."""
    _, own = unpack(release)
    Path("new.txt").write_text(text := "The box came late.")

    def predicted(*arguments):
        return json.loads(vhaf("predict", *arguments, "new.txt", "--json").out)

    assert_as_released(predicted(own / "best"), "best", release)
    if release == SECOND:
        assert_as_released(predicted("export"), "best")
    assert_as_released(predicted(own / "best", "--support", "support.csv"), "with_support", release)

    Path("version/served_model.py.txt").rename("version/served_model.py")
    Path("version/code").mkdir()  # so it runs on this library, as it does once that has been imported
    (answer,) = mlflow.pyfunc.load_model("version").predict(pd.DataFrame({"text": [text]}))
    assert_as_released(answer, "with_support", release)
    client = Store.in_use().client()
    client.create_registered_model("vhaf")
    tags = {"vhaf.format": release.name[-1], "vhaf.support": "aa36f8bef6696774", "vhaf.classes": "3"}
    client.create_model_version("vhaf", Path("version").absolute().as_uri(), tags=tags)
    assert_as_released(predicted("models:/vhaf/1"), "with_support", release)


@pytest.mark.journey
def test_the_second_releases_own_search_is_extended_and_its_checkpoints_are_promoted(unpack, machine, vhaf):
    _, own = unpack(SECOND)
    machine.start("vhaf", "search", "study.yaml", "--trials", 3).finish()
    record = Record.open(Folder.at(own))
    assert len(record.searched) == 3
    assert {trial.model for trial in record.trials} == set(EARLIER_NAMES.values())
    assert_mirrored(record, record.links.tracking_uri)
    assert "loads and predicts" in vhaf("promote", own, "--trial", 0).out


@pytest.mark.journey
def test_the_third_releases_searches_are_pruned_extended_and_chosen_from_anew(unpack, machine, vhaf):
    confirmed, own = unpack(THIRD)
    vhaf("prune", own, "--keep", 1, "--yes")
    assert "loads and predicts" in vhaf("promote", own).out
    for folder, study in (own, "study.yaml"), (confirmed, "confirmed.yaml"):
        machine.start("vhaf", "search", study, "--trials", 4).finish()
        record = Record.open(Folder.at(folder))
        assert (len(record.searched), record.winner.partner) == (4, None)
        assert not (folder / "best" / "partner" / "model.json").exists()
        assert_mirrored(record, record.links.tracking_uri)
        vhaf("delete", folder, "--yes")
        assert not [path for path in folder.rglob("*") if path.is_file()]
