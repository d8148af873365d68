import threading

import pytest
import torch

from tuning.record.folder import Folder, StorageError
from tuning.record.weights import read_weights
from tuning.worker import saving
from tuning.worker.saving import Saver


def test_slow_storage_gets_the_latest_copy_and_training_does_not_wait(tmp_path, monkeypatch):
    begun, released, write = threading.Event(), threading.Event(), saving.write_weights
    monkeypatch.setattr(saving, "write_weights", lambda *all: (begun.set(), released.wait(), write(*all)))
    saver, folder, weights, names = Saver(), Folder.at(tmp_path), torch.zeros(3), [None]
    for step in range(6):
        names.append(saver.save(folder, f"checkpoint-{step}", {"w": weights}, names[-1]))
        begun.wait()
        weights += 1
    released.set()
    saver.settle(0)
    assert {name: read_weights(folder, name)["w"][0] for name in folder.files()} == {
        names[1]: 0,
        names[-1]: 5,
    }


def test_a_write_that_fails_is_raised_later(tmp_path):
    (tmp_path / "file").touch()
    saver = Saver()
    saver.save(Folder.at(tmp_path / "file"), "checkpoint", {}, None)
    with pytest.raises(StorageError, match="cannot write"):
        saver.settle(0)
