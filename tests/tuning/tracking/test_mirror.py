import time

import pytest

from tests.tuning.launching import free_port, wait_until
from tests.tuning.records import add_trial, assert_mirrored, make_record
from tuning.record.folder import Folder
from tuning.tracking import mirror
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "_PAUSE_SECONDS", 0.02)
    record = make_record(Folder.at(tmp_path / tmp_path.name))
    add_trial(record, 0, [0.7, 0.9, 0.8])
    add_trial(record, 1, [0.6], "running")
    return record


@pytest.mark.parametrize("mode", ["down", "hang", "503", "loses answers"])
def test_the_mirror_catches_up_after_an_outage(record, gateway, mode):
    running = Mirror(record, Store(gateway.uri))
    wait_until(lambda: len(record.links.trial_runs) == 2)
    gateway.mode = mode
    add_trial(record, 1, [0.6, 0.7], "pruned")
    add_trial(record, 2, [], "failed")
    record.end("finished")
    wait_until(lambda: gateway.troubled)
    if mode != "loses answers":
        gateway.mode = "up"
        gateway.recovered.set()
    assert running.close()
    gateway.mode = "up"
    assert_mirrored(record, gateway.uri)


def test_the_mirror_gives_up_where_only_its_uploads_get_through(record, gateway, monkeypatch):
    monkeypatch.setattr(mirror, "_OUTAGE_SECONDS", 1)
    gateway.mode = "refuses metrics"
    running, started = Mirror(record, Store(gateway.uri)), time.monotonic()
    assert not running.close(60)
    assert time.monotonic() - started < 30
    gateway.mode = "up"
    wait_until(lambda: running.close(1))


def test_a_new_mirror_finds_the_runs_by_tag_and_doubles_nothing(record, store):
    assert Mirror(record, store).close()
    links, record.links = record.links, type(record.links)()
    assert Mirror(record, store).close()
    assert record.links == links
    assert_mirrored(record, store.uri)


def test_a_search_outlives_its_mlflow_and_sync_completes_it(machine, gateway, vhaf, monkeypatch):
    uri = gateway.uri.replace("://", "://ann:hunter2@")
    launched = machine.search(faults={"hold_at": 2}, environment={"MLFLOW_TRACKING_URI": uri})
    launched.wait_for(lambda: machine.events() and machine.summary()["trials"][0]["run_id"])
    gateway.mode = "503"
    machine.release_trials()
    output = launched.finish()
    assert f"To complete it: vhaf sync {machine.out}" in output
    assert machine.summary()["state"] == "finished"
    assert machine.summary()["trials"][-1]["run_id"] is None

    gateway.mode = "up"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    output += vhaf("sync", machine.out).out
    record = machine.record()
    assert_mirrored(record, uri)
    assert machine.summary()["trials"][-1]["run_id"]
    tags = [run.data.tags for run in Store(uri).client().search_runs([record.links.experiment_id])]
    assert "hunter2" not in f"{output}{tags}"
    assert not [path for path in machine.out.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("uri", ["http://ann:hunter2@127.0.0.1:{port}", "./mlruns", "htp://127.0.0.1:{port}"])
def test_a_wrong_uri_is_refused_before_anything_is_written(machine, vhaf, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(port=free_port()))
    error = vhaf("search", machine.study, "--out", machine.out, status=2).err
    assert "correct MLFLOW_TRACKING_URI" in error
    assert "hunter2" not in error
    assert not machine.out.exists()
