"""Homes, search folders and local models that are no longer where they were."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.tuning.records import add_trial, assert_mirrored, make_record
from tuning.promotion import aliases
from tuning.record.folder import Folder
from tuning.record.record import Record

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


@pytest.fixture
def search(store, home, tmp_path, monkeypatch, vhaf):
    """One of the first release, whose study has `encoder: encoder`."""
    shutil.copytree(RELEASED, tmp_path / "project")
    shutil.move(tmp_path / "project" / "searches", home)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(aliases, "verify", lambda *arguments, **options: None)
    return next((home / "searches").iterdir())


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_home_works_and_never_touches_the_old_one(
    search, home, vhaf, monkeypatch, relocate
):
    vhaf("promote", search, "--support", "support.csv")
    shutil.rmtree(home / "cache" / "registry", ignore_errors=True)
    monkeypatch.setenv("VHAF_HOME", str(new := Path(relocate(home, home.with_name("new home")))))
    before, search = sorted(home.rglob("*")), new / "searches" / search.name
    Path("new.txt").write_text("The package came late.")
    assert json.loads(vhaf("predict", "models:/vhaf@champion", "new.txt", "--json", "--exact").out)["scores"]
    vhaf("promote", search, "--name", "second")
    next(new.glob("mlflow/artifacts/*/artifacts/checkpoints/*")).unlink()
    vhaf("sync", search)
    record = Record.open(Folder.at(search))
    assert_mirrored(record, record.links.tracking_uri)
    assert (sorted(home.rglob("*")), len(list(new.rglob("MLmodel")))) == (before, 2)


def test_a_local_encoder_is_known_by_its_content_from_any_folder(search, tmp_path, vhaf, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--set encoder=FOLDER" in vhaf("promote", search, "--trial", 0, "--name", "a", status=2).err
    shutil.move("project/encoder", "renamed")
    printed = vhaf("search", "project/study.yaml", "--set", "encoder=./renamed").out
    assert str(search) in printed and "Nothing is left to do" in printed
    Path("renamed/config.json").write_text(Path("renamed/config.json").read_text() + " ")
    assert (
        "another search"
        in vhaf("search", "project/study.yaml", "--set", "encoder=renamed", "--out", search, status=2).err
    )
    assert "Nothing is left to do" in vhaf("search", "project/study.yaml").out
    vhaf("promote", search, "--trial", 0, "--name", "a")


@pytest.mark.parametrize("content", ["", "{}", '{"format": 1, "run'])
def test_damaged_links_are_rebuilt_without_a_second_run(store, tmp_path, vhaf, content):
    add_trial(record := make_record(Folder.at(tmp_path / "s")), 0, [0.7])
    vhaf("sync", record.folder)
    links = Record.open(record.folder).links
    record.folder.write("mlflow.json", content.encode())
    vhaf("sync", record.folder)
    assert Record.open(record.folder).links == links
    assert_mirrored(Record.open(record.folder), store.uri)


def test_two_processes_may_find_a_new_database_at_once(tmp_path):
    uri = f"sqlite:///{tmp_path}/new/runs.db"
    script = f"""
from tuning.tracking.store import Store
print(flush=True), input()
Store({uri!r}).check()
Store({uri!r}).experiment_id(Store({uri!r}).client())"""
    both = [
        subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in both] == [0, 0]
    assert sorted(each.name for each in MlflowClient(uri).search_experiments()) == ["Default", "vhaf"]
