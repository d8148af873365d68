"""Checks, before any download, that each node has this code, can use its GPU and sees the storage."""

import os
import time
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tuning.cluster.nodes import Cluster, Node
from tuning.cluster.plan import Plan
from tuning.record.folder import Folder, StorageError
from vhaf import __version__
from vhaf.errors import InputError

SHARED_STORAGE = "give --out or VHAF_STORAGE a shared disk or a bucket that every node can write"
_SAME_CODE = (
    "install this version of vhaf on every node, or submit the job with "
    "--working-dir . --runtime-env cluster/runtime-env.yaml"
)
_PROBE_SECONDS = 45
_SIGN = "sign"


def check_nodes(cluster: Cluster, plan: Plan, folder: Folder) -> None:
    if not cluster.address:
        return
    probe: Any = ray.remote(num_cpus=0, max_calls=1 if plan.gpus else 0)(_look_around)

    def ask(node: Node, scratch: Folder) -> Any:
        there = probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False))
        return there.remote(scratch, str(folder), node, __version__, plan.gpus > 0)

    with folder.scratch() as scratch:
        scratch.write(_SIGN, b"")
        asked = {node: ask(node, scratch) for node in plan.usable(cluster.nodes)}
        deadline = time.monotonic() + _PROBE_SECONDS
        for node, reference in asked.items():
            try:
                problem = ray.get(reference, timeout=max(0, deadline - time.monotonic()))
            except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
                last_line = str(error).strip().rpartition("\n")[2]
                problem = f"{node.host} cannot run vhaf ({last_line}); {_SAME_CODE}"
            except ray.exceptions.RayError:
                continue  # the node has just left or is slow; a trial that lands there makes the same checks
            if problem:
                raise InputError(f"the node {problem}")


def _look_around(scratch: Folder, folder: str, node: Node, driver_version: str, with_gpu: bool) -> str | None:
    if driver_version != __version__:
        return f"{node.host} has vhaf {__version__}, not {driver_version}; {_SAME_CODE}"
    try:
        if not scratch.exists(_SIGN):
            return f"{node.host} cannot see {folder}; {SHARED_STORAGE}"
        scratch.write(node.id, b"")
    except StorageError as error:
        return f"{node.host} {error}; {SHARED_STORAGE}"
    return _gpu_problem() if with_gpu else None


def _gpu_problem() -> str | None:
    """This task asks Ray for no GPU, so that it never waits behind other work. Ray may then hide them all."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        del os.environ["CUDA_VISIBLE_DEVICES"]
    from vhaf.compute import gpu

    problem = gpu.problem()
    return gpu.refusal(problem) if problem and "out of memory" not in problem else None
