import time
from pathlib import Path

import pytest

from tests.tuning.launching import free_port, wait_until
from tests.tuning.records import add_trial, assert_mirrored, make_record
from tuning.record.folder import Folder
from tuning.record.record import Record, trial_folder
from tuning.tracking import mirror
from tuning.tracking.mirror import Mirror
from tuning.tracking.store import Store
from vhaf.errors import InputError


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
    wait_until(running.close, 30)


def test_a_new_mirror_finds_the_runs_by_tag_and_doubles_nothing(record, store):
    assert Mirror(record, store).close()
    links, record.links = record.links, type(record.links)()
    assert Mirror(record, store).close()
    assert record.links == links
    assert_mirrored(record, store.uri)


@pytest.mark.journey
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


def test_a_refused_upload_holds_up_nothing_and_sync_sends_it_later(record, gateway, vhaf, monkeypatch):
    trial_folder(record.folder, 0).write("checkpoint-0.safetensors", bytes(20_000))
    add_trial(record, 2, [0.5])
    gateway.mode = "413"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", gateway.uri)
    error = vhaf("sync", record.folder, status=1).err
    assert "has every run and metric, but lacks files of 1 run: checkpoint-0.safetensors (HTTP 413" in error
    client, runs = Store(gateway.uri).client(), Record.open(record.folder).links.trial_runs
    assert [len(client.list_artifacts(runs[number], "checkpoints")) for number in range(3)] == [1, 1, 1]
    assert "413" in client.get_run(runs[0]).data.tags["not_uploaded"]
    assert "Nothing to delete" in vhaf("prune", record.folder).out
    gateway.mode = "up"
    vhaf("sync", record.folder)
    assert_mirrored(Record.open(record.folder), gateway.uri)
    assert "not_uploaded" not in client.get_run(runs[0]).data.tags


def test_a_slow_upload_holds_up_no_other_run(record, gateway):
    gateway.mode = "slow upload"
    running, client = Mirror(record, Store(gateway.uri)), Store(gateway.uri).client()
    add_trial(record, 2, [0.0, 0.5])  # whose checkpoint has another name
    wait_until(lambda: 2 in record.links.trial_runs)
    wait_until(lambda: client.list_artifacts(record.links.trial_runs[2], "checkpoints"), 30)
    assert not client.list_artifacts(record.links.trial_runs[0], "checkpoints")
    gateway.recovered.set()
    assert running.close()
    assert_mirrored(record, gateway.uri)


def test_a_superseded_checkpoint_leaves_mlflow(record, store):
    record.end("interrupted")
    assert Mirror(record, store).close()
    trial = add_trial(record, 1, [0.6, 0.7])
    record.save_trial(
        trial.but(steps=[trial.steps[0].model_copy(update={"checkpoint": None}), trial.steps[1]])
    )
    assert Mirror(record, store).close()
    assert_mirrored(record, store.uri)


def test_a_bucket_that_the_server_shares_holds_a_checkpoint_once(bucket, gateway, monkeypatch):
    monkeypatch.setenv("MLFLOW_ARTIFACTS_DESTINATION", "s3://searches/mlflow")
    record = make_record(Folder.at(bucket.uri))
    add_trial(record, 0, [0.7])
    assert Mirror(record, Store(gateway.uri)).close()
    client, run_id = Store(gateway.uri).client(), record.links.trial_runs[0]
    (pointer,) = client.list_artifacts(run_id, "checkpoints")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", gateway.uri)
    text = Path(client.download_artifacts(run_id, pointer.path)).read_text()
    assert text.startswith(f"s3://{record.folder.path}/trials/0000/checkpoint-0.safetensors")
    assert bucket.secret not in text


@pytest.mark.parametrize(
    ("mode", "named"),
    [("mlflow 2", "is MLflow 2.22.1"), ("token", "MLFLOW_TRACKING_TOKEN"), ("databricks", "Databricks")],
)
def test_a_server_that_would_fail_later_is_refused_at_the_start(gateway, mode, named):
    gateway.mode = mode
    with pytest.raises(InputError, match=named):
        Store("databricks://profile" if mode == "databricks" else gateway.uri).check()


def test_a_token_opens_a_server_that_asks_for_one(record, gateway, monkeypatch):
    gateway.mode = "token"
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "hunter2")
    Store(gateway.uri).check()
    assert Mirror(record, Store(gateway.uri)).close()
    assert_mirrored(record, gateway.uri)
