import json
import subprocess
import sys
import time

import pytest

from tests.tuning.records import add_trial, make_record, make_trial
from tuning.record.folder import Folder
from tuning.record.record import Record, trial_folder
from tuning.record.summary import summarise
from vhaf.errors import InputError


@pytest.fixture
def record(tmp_path):
    return make_record(Folder.at(tmp_path / "search"))


def test_a_trials_figures_are_its_best_steps_and_a_failed_trial_never_wins(record):
    add_trial(record, 0, [0.7, 0.9, 0.8])
    add_trial(record, 1, [0.85], "pruned")
    add_trial(record, 2, [0.99], "diverged")
    best = summarise(Record.open(record.folder))["best"]
    assert (best["number"], best["val_auc"], best["val_f1"], best["episodes"]) == (0, 0.9, 0.8, 30)
    assert best["test_auc"] is None


def test_only_the_latest_resume_state_is_kept_and_none_after_the_end(record):
    folder = trial_folder(record.folder, 0)
    for name in ("resume-1", "resume-2"):
        folder.write(name, b"")
        record.save_trial(make_trial(0, state="running").but(resume=name))
    assert folder.files().keys() == {"trial.json", "resume-2"}
    folder.write("checkpoint-0000020-0a1b2c.safetensors", b"of a lost worker")
    folder.write("checkpoint-mine.safetensors", b"the user's")
    record.save_trial(record.trial(0).but(state="pruned"))
    assert folder.files().keys() == {"trial.json", "checkpoint-mine.safetensors"}


@pytest.mark.parametrize(("content", "named"), [({"format": 5}, "has format 5"), ([], "is damaged")])
def test_an_unreadable_entry_is_named(record, content, named):
    trial_folder(record.folder, 0).write("trial.json", json.dumps(content).encode())
    with pytest.raises(InputError, match=f"0000/trial.json {named}"):
        Record.open(record.folder)


def test_a_kill_in_mid_write_leaves_the_previous_file(tmp_path):
    writer = """
import itertools, sys
from tuning.record.folder import Folder
for count in itertools.count():
    Folder.at(sys.argv[1]).write("file", bytes([count % 256]) * 2**25)"""
    with subprocess.Popen([sys.executable, "-c", writer, tmp_path]) as process:
        while not ((tmp_path / "file").exists() and list(tmp_path.glob(".partial-*"))):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    content = (tmp_path / "file").read_bytes()
    assert content == content[:1] * 2**25


def test_a_write_that_fails_leaves_the_previous_file_and_no_litter(tmp_path):
    writer = """
import resource, sys
from tuning.record.folder import Folder
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
Folder.at(sys.argv[1]).write("file", bytes(5000))"""
    Folder.at(tmp_path).write("file", b"previous")
    done = subprocess.run([sys.executable, "-c", writer, tmp_path], capture_output=True, text=True)
    assert f"StorageError: cannot write {tmp_path}/file: File too large" in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"previous"}
