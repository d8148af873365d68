import threading
import time

import pytest

from tests.tuning.launching import wait_until
from tests.tuning.records import make_record, make_trial
from tuning.driver import recorder as module
from tuning.driver.recorder import Recorder
from tuning.record.folder import Folder, StorageError
from tuning.record.record import Record, trial_folder


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_PAUSE_SECONDS", 0.01)
    return make_record(Folder.at(tmp_path / "search"))


def running(steps):
    """Each step is the best so far, and only its checkpoint is kept."""
    trial = make_trial(0, [0.5 + step / 10 for step in range(steps)], "running")
    return trial.but(
        steps=[
            *(step.model_copy(update={"checkpoint": None}) for step in trial.steps[:-1]),
            *trial.steps[-1:],
        ]
    )


def test_a_step_is_recorded_only_with_its_files_and_then_replaces_the_earlier_ones(record):
    recorder, folder = Recorder(record), trial_folder(record.folder, 0)
    for steps in range(4):
        recorder.add(running(steps))
    wait_until(lambda: record.trials)
    assert record.trial(0).steps == []
    folder.write("checkpoint-0.safetensors", b"")
    wait_until(lambda: record.trial(0).steps)
    folder.write("checkpoint-2.safetensors", b"")  # the second was superseded before its turn
    assert recorder.close() == []
    assert len(Record.open(record.folder).trial(0).steps) == 3
    assert folder.files().keys() == {"trial.json", "checkpoint-2.safetensors"}


def test_a_lost_worker_rewinds_its_trial_and_a_lost_file_is_reported(record):
    recorder = Recorder(record)
    recorder.add(running(0))
    recorder.add(running(1))
    assert recorder.rewind(0).steps == []
    recorder.add(running(1).but(state="pruned"))
    assert recorder.close() == [0]
    assert (record.trial(0).state, record.trial(0).steps) == ("running", [])


def test_storage_that_hangs_or_fails_never_holds_up_the_caller(record, monkeypatch):
    released = threading.Event()

    def hang(*arguments):
        released.wait()
        raise StorageError("the disk is gone")

    monkeypatch.setattr(Folder, "write", hang)
    recorder, started = Recorder(record), time.monotonic()
    for steps in range(3):
        recorder.add(running(steps))
        time.sleep(0.05)
        recorder.check()
    recorder.rewind(0)
    assert time.monotonic() - started < 5
    released.set()
    recorder.close()
    with pytest.raises(StorageError, match="gone"):
        recorder.check()
