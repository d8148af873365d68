"""The product removes only what it wrote."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
from ray._private.runtime_env.packaging import create_package

from tests.tuning.records import add_trial, assert_mirrored, make_record
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.tasks.jobs import _replace

MINE = [
    *("notes.txt", "test/reviews.csv", "test/0000.parquet", "models/mine/config.json", "best/labelled.csv"),
    *(
        "best/encoder/notes.txt",
        "trials/0000/notes.txt",
        "trials/old/trial.json",
        "promotions/2024-notes.txt",
    ),
    *("confirmation/mail.txt", "label-words/mine.parquet"),
]


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mine", [[], MINE])
def test_deleting_leaves_the_users_files_and_nothing_else(finished, vhaf, store, tmp_path, mine):
    search = shutil.copytree(finished.machine.out, tmp_path / "search")
    for name in mine:
        Folder.at(search).write(name, b"mine")
    assert "--yes" in vhaf("delete", search, status=2).err
    vhaf("delete", search, "--yes")
    assert (files(search), search.exists()) == (set(mine), bool(mine))


def test_a_model_that_was_moved_away_and_linked_back_stays(finished, vhaf, store, tmp_path):
    search = shutil.copytree(finished.machine.out, tmp_path / "search")
    (search / "best").symlink_to(served := (search / "best").rename(tmp_path / "served"))
    before = files(served)
    vhaf("delete", search, "--yes")
    assert files(served) == before


def test_a_new_winner_replaces_only_the_old_ones_files(finished, fitted_model, tmp_path):
    best = shutil.copytree(finished.machine.out / "best", tmp_path / "best")
    (best / "labelled.csv").write_text("mine")
    _replace(Folder.at(best), fitted_model)
    assert files(best) == {*files(fitted_model), "labelled.csv"}


def test_deleting_takes_the_runs_and_their_files_also_after_a_move(vhaf, store, tmp_path):
    for name in ("doomed", "kept"):
        add_trial(make_record(Folder.at(tmp_path / name)), 0, [0.7])
        vhaf("sync", tmp_path / name)
    vhaf("delete", (tmp_path / "doomed").rename(tmp_path / "moved"), "--yes")
    assert {run.data.tags["search"] for run in store.client().search_runs(["1"])} == {"kept"}
    assert len(list(store.artifact_root.rglob("*.safetensors"))) == 1


@pytest.mark.parametrize("commands", [[], [["sync"]], [["prune", "--keep", 1, "--yes"], ["sync"]]])
def test_nothing_that_is_done_to_a_copy_reaches_the_originals_runs(vhaf, store, tmp_path, commands):
    original = make_record(Folder.at(tmp_path / "original"))
    for number in range(2):
        add_trial(original, number, [0.7 + number / 10])
    vhaf("sync", original.folder)
    copy = shutil.copytree(tmp_path / "original", tmp_path / "copy")
    for command in commands:
        vhaf(*command, copy)
    assert len(json.loads(vhaf("list", "--json").out)) == 1 + bool(commands)
    assert f"and {3 * bool(commands)} runs" in vhaf("delete", copy, "--yes").out
    assert_mirrored(Record.open(original.folder), store.uri)
    assert len(store.client().search_runs(["1"])) == 3


def test_a_folder_with_the_users_validation_file_is_not_taken_for_a_search(finished, vhaf, tmp_path):
    Folder.at(tmp_path / "mine").write("validation.parquet", b"mine")
    assert "holds other files" in vhaf("search", finished.machine.study, "--out", "mine", status=2).err


def test_a_job_does_not_take_a_searchs_weights_along(finished, tmp_path):
    shutil.copytree(finished.machine.out, tmp_path / "checkout" / "search")
    create_package(str(tmp_path / "checkout"), tmp_path / "sent.zip", include_gitignore=True)
    sent = ZipFile(tmp_path / "sent.zip").namelist()
    assert "search/trials/0000/trial.json" in sent  # for --warm-start
    assert not {".safetensors", ".html"} & {Path(name).suffix for name in sent}
