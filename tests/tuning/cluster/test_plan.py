import subprocess
import sys
from dataclasses import replace

import pytest

from tuning.cluster.nodes import Cluster, Node
from tuning.cluster.plan import Plan
from tuning.studies.study import Study
from vhaf.errors import InputError


def plan(nodes, trials=64, managed=False, fit=None, **resources):
    """A node is its CPUs, GPUs, memory, and maybe its GPU type and labels. The first is the head."""
    listed = [Node("", "", cpus, gpus, gb * 1e9, *more) for cpus, gpus, gb, *more in nodes]
    listed[0] = replace(listed[0], is_head=True)
    cluster, study = (
        Cluster("head:6379", listed, managed),
        {"budget": {"trials": trials}, "resources": resources},
    )
    made = Plan.make(Study.parse(study), cluster, 10**8, fit)
    return made.live_limit(cluster.nodes), made.cpus, made.gpus


def test_threads_are_shared_out_among_cpu_trials():
    assert plan([(8, 0, 64)]) == (8, 1, 0)
    assert plan([(8, 0, 64)], trials=2) == (2, 4, 0)
    assert plan([(8, 0, 64)], concurrent_trials=3) == (3, 2, 0)


def test_work_that_runs_alone_on_one_machine_gets_the_trials_cores_and_no_more():
    node = Node("", "", 8, 1, 64e9)
    three = Plan(cpus=2, gpus=0, concurrent=3, autoscaling=False, wait=60)
    assert three.for_one_task([node]).cpus == 6
    assert replace(three, concurrent=16, autoscaling=True).for_one_task([node]).cpus == 8
    assert three.for_one_task([node, node]).cpus == 2
    assert replace(three, gpus=0.25).for_one_task([node]).cpus == 2


def test_a_small_memory_runs_fewer_trials_with_more_threads():
    assert plan([(8, 0, 7)]) == (2, 4, 0)


def test_a_fraction_never_spans_two_gpus_and_a_bare_head_counts_for_nothing():
    assert plan([(4, 0, 64), (16, 2, 64)], gpus_per_trial=0.4) == (4, 1, 0.4)


def test_what_no_node_can_give_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="--set gpus_per_trial=0"):
        plan([(4, 0, 64)], gpus_per_trial=0.5)
    with pytest.raises(InputError, match=r"resources\.cpus_per_trial"):
        plan([(4, 0, 64), (4, 0, 64)], cpus_per_trial=6)


def test_an_autoscaler_is_asked_for_every_trial_at_once():
    assert plan([(0, 0, 8)], managed=True, gpus_per_trial=0.5, concurrent_trials=12) == (12, 1, 0.5)


def test_a_cluster_that_scales_from_zero_plans_gpus_unless_its_workers_have_none():
    assert plan([(0, 0, 8)], managed=True) == (16, 1, 1)
    assert plan([(0, 0, 8), (4, 0, 8)], managed=True) == (16, 1, 0)
    assert plan([(0, 0, 8), (4, 0, 8)], managed=True, gpus_per_trial="fit", fit=2) == (16, 1, 0.5)


@pytest.mark.parametrize(
    ("group", "kuberay_command", "grows"),
    [
        ("", "", False),
        ("head", "", True),  # Ray's launcher
        ("headgroup", "ray start --head  --block  --num-cpus=0 ", False),
        ("headgroup", "ray start --head  --block  --no-monitor  --num-cpus=0 ", True),
    ],
)
def test_a_kuberay_cluster_grows_only_with_an_autoscaler(monkeypatch, group, kuberay_command, grows):
    head = Node("", "", 0, 0, 8e9, labels={"ray.io/node-group": group} if group else {}, is_head=True)
    monkeypatch.setenv("KUBERAY_GEN_RAY_START_CMD", kuberay_command)
    monkeypatch.setattr("tuning.cluster.nodes._running_address", lambda: "head:6379")
    monkeypatch.setattr("tuning.cluster.nodes.live_nodes", lambda: [head])
    monkeypatch.setattr("ray.init", lambda *_, **__: None)
    assert (Cluster.find().grows(), Cluster.find().offers_gpus()) == (grows, grows)


@pytest.mark.parametrize(
    ("fit", "trials", "expected"),
    [(1, 64, (2, 1, 1)), (3, 64, (6, 1, 0.33)), (20, 64, (8, 1, 0.25)), (4, 2, (2, 1, 1))],
)
def test_trials_share_a_gpu_as_far_as_they_fit_and_need_to(fit, trials, expected):
    assert plan([(16, 2, 64)], trials, fit=fit) == expected


def test_a_gpu_type_and_labels_choose_the_nodes():
    nodes = [(0, 0, 8), (8, 4, 64, "T4", {"spot": "true"}), (8, 1, 64, "A100")]
    assert plan(nodes, gpu_type="A100")[0] == 1
    assert plan(nodes, node_labels={"spot": True})[0] == 4
    with pytest.raises(InputError, match=r"resources\.gpu_type: .* its GPUs are A100, T4"):
        plan(nodes, gpu_type="H100")
    with pytest.raises(InputError, match=r"resources\.node_labels: .* with spot=true"):
        plan(nodes, gpu_type="A100", node_labels={"spot": True})


def test_this_machine_has_the_cores_that_the_process_may_use():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from tuning.cluster.embedded import this_machine
print(this_machine()[1])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


def test_a_gpu_node_that_joins_a_fixed_cluster_late_gets_as_many_trials_as_its_memory_holds():
    first, small = Node("", "", 16, 1, 64e9), Node("", "", 16, 1, 7e9)
    made = Plan.make(Study.parse({"budget": {"trials": 64}}), Cluster("head:6379", [first]), 10**8, 4)
    assert [made.room(nodes) for nodes in ([first], [first, first], [first, small])] == [4, 8, 6]
