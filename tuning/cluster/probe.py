"""Checks, before any training, that each node has this code and sees the search folder."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tuning.cluster.nodes import Node
from tuning.record.folder import Folder, StorageError
from tuning.record.record import SEARCH
from vhaf import __version__
from vhaf.errors import InputError, first_line

SHARED_STORAGE = "give --out or VHAF_STORAGE a shared disk or a bucket that every node can write"
_SAME_CODE = "install this version of vhaf on every node, or submit the job with --working-dir ."
_PROBE_SECONDS = 60


def check_nodes(nodes: list[Node], folder: Folder) -> None:
    here = ray.get_runtime_context().get_node_id()
    probe: Any = ray.remote(_look_around)
    asked = {
        node: probe.options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False)
        ).remote(folder, node.id, __version__)
        for node in nodes
        if node.id != here
    }
    for node, reference in asked.items():
        try:
            problem = ray.get(reference, timeout=_PROBE_SECONDS)
        except ray.exceptions.RayTaskError as error:
            problem = f"cannot run vhaf ({first_line(error.cause)}); {_SAME_CODE}"
        except ray.exceptions.RayError:
            continue  # the node has just left or is slow; a trial that lands there makes the same checks
        if problem:
            raise InputError(f"the node {node.host} {problem}")


def _look_around(folder: Folder, node_id: str, driver_version: str) -> str | None:
    if driver_version != __version__:
        return f"has vhaf {__version__}, not {driver_version}; {_SAME_CODE}"
    try:
        if not folder.exists(SEARCH):
            return f"cannot see {folder}; {SHARED_STORAGE}"
        folder.write(f".probe-{node_id}", b"")
        folder.delete(f".probe-{node_id}")
    except StorageError as error:
        return f"{error}; {SHARED_STORAGE}"
    return None
