import json
import shutil
import threading
from functools import partialmethod
from pathlib import Path

import pytest
from mlflow import MlflowClient

import vhaf as library
from tests.tuning.records import add_trial, make_record
from tuning.record.folder import Folder
from tuning.record.lock import HOLDER, Holder, ask_to_stop, exclusive, living_holder
from vhaf.errors import InputError


def test_a_search_is_listed_from_the_storage_or_from_mlflow_and_a_dead_one_is_not_running(
    vhaf, home, store, tmp_path
):
    assert "no search yet" in vhaf("list").out
    add_trial(make_record(Folder.at(home / "searches" / "here")), 0, [0.7, 0.9], state="running")
    for name in ("elsewhere", "gone"):
        make_record(Folder.at(tmp_path / name))
        vhaf("sync", tmp_path / name)
    shutil.rmtree(tmp_path / "gone")
    found = {Path(each["folder"]).name: each for each in json.loads(vhaf("list", "--json").out)}
    assert {name: each["state"] for name, each in found.items()} == {
        "here": "interrupted",
        "elsewhere": "interrupted",
        "gone": "unreadable",
    }
    assert (found["here"]["trials"], found["here"]["best"]["val_auc"]) == ({"interrupted": 1}, 0.9)
    assert "AUC 90.00%" in vhaf("list").out
    assert "not running" in vhaf("stop", home / "searches" / "here").out
    assert "not a search folder" in vhaf("stop", tmp_path, status=2).err


def test_watching_shows_each_change_until_the_holder_is_stopped(vhaf, tmp_path):
    record, is_asked, has_begun = make_record(Folder.at(tmp_path / "s")), threading.Event(), threading.Event()

    def drive():
        with exclusive(record.folder, is_asked.set):
            has_begun.set()
            assert is_asked.wait(30)
            add_trial(record, 0, [0.8])
            record.end("interrupted")

    threading.Thread(target=drive).start()
    has_begun.wait()
    ask_to_stop(record.folder, living_holder(record.folder))
    seen = [json.loads(line) for line in vhaf("status", tmp_path / "s", "--watch", "--json").out.splitlines()]
    assert (seen[0]["state"], seen[-1]["state"], seen[-1]["trials"]) == (
        "running",
        "interrupted",
        {"finished": 1},
    )


def test_a_holder_on_another_machine_lives_while_it_has_the_lock(vhaf, tmp_path):
    folder = make_record(Folder.at(tmp_path / "s")).folder
    far = Holder(host="far", pid=1, since=0, token="t")
    with exclusive(folder):
        far.write(folder, HOLDER)
        assert "running, as process 1 on far" in vhaf("status", folder).out
    far.write(folder, HOLDER)
    assert "its driver died" in vhaf("status", folder).out


def test_every_page_of_mlflows_searches_is_listed(vhaf, store, tmp_path, monkeypatch):
    for name in "abc":
        vhaf("sync", make_record(Folder.at(tmp_path / name)).folder)
    monkeypatch.setattr(MlflowClient, "search_runs", partialmethod(MlflowClient.search_runs, max_results=2))
    assert len(json.loads(vhaf("list", "--json").out)) == 3


def test_python_gets_the_summary_of_a_search_or_its_error(finished, tmp_path, store, monkeypatch, capsys):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    out = shutil.copytree(finished.machine.out, tmp_path / "copy")
    summary = library.search(finished.machine.study, out=out, trials=2, settings={"resources.retries": 1})
    assert (summary["folder"], summary["best"]["test_auc"]) == (
        str(out),
        finished.machine.summary()["best"]["test_auc"],
    )
    assert "Nothing is left to do" in capsys.readouterr().out
    with pytest.raises(InputError, match="neither a file"):
        library.search("--absent", quiet=True)
