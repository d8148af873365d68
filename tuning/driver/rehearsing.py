"""Has each kind of node rehearse a study, and plans by what they measure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch

from tuning.cluster.nodes import Node, live_nodes
from tuning.cluster.remote import Call, run_calls
from tuning.driver.launch import Launch
from tuning.terminal import complain, say
from tuning.worker.rehearsal import Rehearsal, RoundTrip, rehearse
from tuning.worker.worker import Worker
from vhaf.encoder.pretrained import load_encoder

_PATIENCE_SECONDS = 60  # for a kind of node that other work holds


def _rehearsal(launch: Launch, worker: Worker, then: RoundTrip | None = None) -> Callable[[], Rehearsal]:
    return partial(
        rehearse, worker, launch.task.training, launch.heaviest, then, launch.task.models_per_trial
    )


def rehearse_on_nodes(launch: Launch, round_trip: RoundTrip | None = None) -> list[Rehearsal]:
    """Ray must be running. Where no node is up yet, this makes an autoscaler add one."""
    plan, kinds = launch.plan, defaultdict[object, list[Node]](list)
    guard, retries = launch.interruption.check, launch.study.resources.retries
    if not plan.usable(live_nodes()):
        with launch.clock.stopped():
            list(run_calls([Call(lambda: None)], plan, retries, guard))
    for node in plan.usable(live_nodes()):
        kinds[node.kind].append(node)
    work = _rehearsal(launch, launch.worker, round_trip)
    calls = [Call(work, nodes) for nodes in kinds.values()] if len(kinds) > 1 else [Call(work)]
    found = dict(run_calls(calls, replace(plan, concurrent=len(calls)), retries, guard, _PATIENCE_SECONDS))
    for position in sorted(set(range(len(calls))) - found.keys()):
        complain(f"warning: the nodes like {calls[position].among[0].host} are busy, and were not tried")
    return [found[position] for position in sorted(found)]


def rehearse_for_launch(launch: Launch, *, is_dry: bool = False) -> list[Rehearsal]:
    """One machine's CPU is tried here, which saves starting a worker. A dry run starts no Ray and no node."""
    if not launch.cluster.address and (is_dry or not launch.plan.gpus):
        return _rehearse_here(launch)
    return [] if is_dry and not launch.plan.usable(launch.cluster.nodes) else rehearse_on_nodes(launch)


def _rehearse_here(launch: Launch) -> list[Rehearsal]:
    threads = torch.get_num_threads()
    worker = Worker(launch.pretrained.sources.__getitem__, launch.study.resources, launch.plan)
    try:
        return [_rehearsal(launch, worker)()]
    finally:
        load_encoder.cache_clear()
        torch.set_num_threads(threads)


def measured(launch: Launch, rehearsals: Sequence[Rehearsal]) -> Launch:
    """With a plan that fits the GPUs. It says what it has found out about them."""
    launch = replace(launch, paces=[pace for each in rehearsals for pace in each.paces])
    plan, cache_gb = launch.plan, launch.study.resources.cache_gb
    for each in rehearsals:
        if each.ran_out:
            models = " and ".join(each.ran_out)
            complain(
                f"warning: the largest {models} runs out of memory on {each.host}, so batches will be split"
            )
        elif plan.gpus:
            needed = f"{each.needed_bytes(cache_gb) / 1e9:.1f} of {each.total_bytes / 1e9:.0f} GB"
            say(f"GPU:       {each.device}, {each.precision}; a trial needs up to {needed}")
    if rehearsals and plan.awaits_measurement:
        launch = replace(launch, trials_per_gpu=min(each.trials_that_fit(cache_gb) for each in rehearsals))
        say(f"           so each trial gets {launch.plan.need}")
    return launch
