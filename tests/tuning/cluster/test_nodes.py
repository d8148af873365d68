"""A head without a GPU, and GPU nodes that see neither the data, nor the encoder, nor the driver's disk."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter

import pytest

from tests.tuning.driver.uninterrupted import assert_as_if_uninterrupted
from tests.tuning.launching import tiny_study
from tests.tuning.nodes import PRIVATE_MOUNTS, Nodes
from tests.tuning.records import assert_mirrored
from tuning.record.folder import Folder
from vhaf.data.dataset import SAMPLE

T4 = [16e9, 4e9]  # its memory, and the peak of a rehearsal


@pytest.fixture
def private(machine, tiny_bert):
    """The driver's own disk, with the data and the encoder."""
    if not shutil.which("unshare") or subprocess.run([*PRIVATE_MOUNTS, "true"]).returncode:
        pytest.skip("this system gives no private mounts")
    disk = machine.folder / "private"
    study = tiny_study(
        shutil.copytree(tiny_bert, disk / "encoder"),
        data=str(shutil.copytree(SAMPLE, disk / "data")),
        resources={"gpu_type": "T4", "node_labels": {"pool": "training"}, "precision": "float32"},
        asha={"episodes_per_step": 2, "min_steps": 3, "max_steps": 3},
    )
    machine.study.write_text(json.dumps(study))
    return disk


@pytest.mark.journey
def test_fractional_trials_share_the_gpus_and_survive_a_lost_node(machine, private, bucket, store):
    Nodes(machine).add_gpu_nodes("ab", private)
    machine.out = private / "search"
    refusal = machine.search().finish(2)
    assert f"cannot see {machine.out}; give --out or VHAF_STORAGE a shared disk or a bucket" in refusal
    assert not machine.out.exists()

    machine.out = bucket.uri
    assert re.search("the node .* cannot use its GPU: .*--set gpus_per_trial=0", machine.search().finish(2))
    assert not Folder.at(bucket.uri).files()

    launched = machine.search(faults={"hold_at": 2, "gpus": T4})
    launched.wait_for(lambda: sum(event["episodes"] == 2 for event in machine.events()) == 4)
    launched.wait_for(lambda: all(trial.steps for trial in machine.record().trials))
    assert "a trial needs up to 6.6 of 16 GB" in launched.output
    placed = {event["trial"]: (event["node"], *map(int, event["gpus"])) for event in machine.events()}
    assert Counter(placed.values()) == {("a", 0): 2, ("b", 0): 2}
    machine.kill(NODE_NAME="b")
    machine.release_trials()
    output = launched.finish()

    record = machine.record()
    assert [trial.state for trial in record.trials] == ["finished"] * 4
    for number, (node, _) in placed.items():
        begun = [(event["node"], event["episodes"]) for event in machine.events() if event["trial"] == number]
        lost = [("b", 0), ("b", 2), ("a", 2), ("a", 4)]
        assert begun == (lost if node == "b" else [("a", 0), ("a", 2), ("a", 4)])
        assert_as_if_uninterrupted(record, number)
    assert_mirrored(record, store.uri)
    copies = {name: len(list(machine.folder.glob(f"{name}/cache/models/*/config.json"))) for name in "ab"}
    assert copies == {"a": 1, "b": 1}

    assert record.folder.exists("best/model.json")
    written = [output.encode(), (machine.vhaf_home / "mlflow" / "mlflow.db").read_bytes()]
    written += [record.folder.read(name) for name in record.folder.files()]
    assert not [content for content in written if bucket.secret.encode() in content]


@pytest.mark.long
def test_no_card_idles_while_another_is_shared(machine, private):
    """Three trials begin on the only GPU. Two more come, and then there are three reruns."""
    nodes = Nodes(machine)
    nodes.add_gpu_nodes("a", private)
    settings = ["gpus_per_trial=0.25", "save_every=0.01s", "top=1", "confirmation.seeds=3"]
    settings += ["concurrent_trials=3", "min_steps=5", "max_steps=5"]
    launched = machine.search(
        "--trials=3", *(f"--set={each}" for each in settings), faults={"hold_at": 2, "gpus": T4}
    )
    launched.wait_for(lambda: sum(event["episodes"] == 2 for event in machine.events()) == 3)
    nodes.add_gpu_nodes("b", private, gpus=2)
    time.sleep(6)  # the driver counts the nodes every 5 s
    machine.release_trials()
    assert launched.finish().count("moves to a GPU that has come free") == 2

    cards = {event["trial"]: (event["node"], *map(int, event["gpus"])) for event in machine.events()}
    assert sorted(cards[number] for number in range(3)) == [("a", 0), ("b", 0), ("b", 1)]
    # A short rerun may end before the last one has a worker, and hand it its own.
    shares = {(event["trial"], event["share"]) for event in machine.events() if event["trial"] >= 3}
    assert shares == {(3, 1), (4, 1), (5, 1)}
    for number in range(3):
        steps = [event["episodes"] for event in machine.events() if event["trial"] == number]
        assert steps == [0, 2, 4, 6, 8]
        assert_as_if_uninterrupted(machine.record(), number)


OTHER_JOB = """
import ray, time
ray.init("auto")
held = [ray.util.placement_group([{"GPU": 0.6}]) for _ in range(2)]
ray.get([each.ready() for each in held])
print("holding", flush=True)
time.sleep(600)"""


@pytest.mark.long
def test_a_search_runs_on_what_another_job_leaves_of_every_card(machine, private):
    Nodes(machine).add_gpu_nodes("a", private, gpus=2)
    other = machine.start(sys.executable, "-c", OTHER_JOB)
    other.wait_for(lambda: "holding" in other.output)
    settings = "--set=gpus_per_trial=0.25", "--set=wait=50s"
    machine.search("--trials=2", *settings, faults={"gpus": T4}).finish()
    assert {event["share"] for event in machine.events()} == {0.25}
    assert machine.record().folder.exists("best/model.json")


@pytest.mark.long
def test_a_cluster_that_grows_from_no_gpu_is_waited_for_and_its_gpu_faults_are_survived(machine, private):
    nodes = Nodes(machine)
    assert "--set autoscaling=true" in machine.search().finish(2)
    output = machine.search("--set=autoscaling=true", "--set=wait=4s").finish(1)
    assert "Waiting for a node with 1 T4 GPU" in output
    assert "waited 4s for 1 T4 GPU and 1 CPU on a node with pool=training, but no node that has" in output

    faults = {"gpus": T4, "1": "whole gpu", "2": "cuda error"}
    launched = machine.search("--set=autoscaling=true", "--set=retries=1", "--trials=5", faults=faults)
    launched.wait_for(lambda: "Waiting for a node" in launched.output)
    nodes.add_gpu_nodes("a", private)
    assert "Trial 1 ran out of memory, and goes on with a whole GPU" in launched.finish()
    trials = machine.record().trials
    assert [trial.state for trial in trials] == ["finished", "finished", "failed", "finished", "finished"]
    assert "illegal memory access" in trials[2].error
    attempts = [
        (each["share"], each["pieces"])
        for each in machine.events()
        if (each["trial"], each["episodes"]) == (1, 0)
    ]
    assert attempts == [(0.5, None), (0.5, 1024), (0.5, 256), (1, 256)]
    assert {event["node"] for event in machine.events()} == {"a"}
