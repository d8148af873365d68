import pytest

from tuning.cluster.nodes import Cluster, Node
from tuning.cluster.plan import Plan
from tuning.studies.study import Study
from vhaf.errors import InputError


def plan(nodes, trials=64, managed=False, **resources):
    cluster = Cluster("head:6379", [Node("", "", cpus, gpus, gb * 1e9) for cpus, gpus, gb in nodes], managed)
    made = Plan.make(Study.parse({"budget": {"trials": trials}, "resources": resources}), cluster, 10**8)
    return made.live_limit(cluster.nodes), made.cpus, made.gpus


def test_threads_are_shared_out_among_cpu_trials():
    assert plan([(8, 0, 64)]) == (8, 1, 0)
    assert plan([(8, 0, 64)], trials=2) == (2, 4, 0)
    assert plan([(8, 0, 64)], concurrent_trials=3) == (3, 2, 0)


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
