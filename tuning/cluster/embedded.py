"""A private Ray on this machine's loopback. Ray has no public way to one, so this uses its internals."""

import os
import secrets
import socket
from typing import Any

import ray
from joblib import cpu_count
from ray._common.utils import get_system_memory
from ray._private import ray_constants
from ray._private.node import Node as RayNode
from ray._private.utils import get_num_cpus, read_ray_address
from ray._raylet import persist_port  # type: ignore[attr-defined]

from vhaf.errors import VhafError, first_line


def address_of_local_head() -> str | None:
    """What `ray start` last wrote on this machine. A dead head leaves it behind."""
    return read_ray_address()


def this_machine() -> tuple[str, float, float, float]:
    """Its name, CPUs, GPUs and memory, within a container's limits."""
    import torch

    return socket.gethostname(), _cores(), torch.cuda.device_count(), get_system_memory()


def _cores() -> int:
    """Ray's own count ignores the affinity that taskset and Slurm give a process."""
    return int(max(1, min(get_num_cpus(), cpu_count())))


def _without_api_server(node: RayNode, **_: Any) -> None:
    """That would ask cloud metadata services where it runs, even with usage statistics off.

    The raylet starts next, and crashes unless it learns the dashboard agent's ports within 15 s, which is too
    little on a busy machine. Nothing here uses them, so it is told that there are none.
    """
    for name in ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port"):
        persist_port(node.get_session_dir_path(), node.node_id, name, -1)


def start(**options: Any) -> None:
    # Despite its name, this makes 127.0.0.1 the node's address on every system.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray writes one into ~/.ray
    os.environ.setdefault("RAY_worker_niceness", "0")  # at Ray's 15, other programs starve the trials
    ray._config.initialize("")  # older versions read the mode only when they are imported
    start_api_server = RayNode.start_api_server
    RayNode.start_api_server = _without_api_server  # type: ignore[method-assign, assignment]
    try:
        ray.init("local", num_cpus=_cores(), include_dashboard=False, object_store_memory=2**30, **options)
    except Exception as error:  # its time limits raise a bare one, and no setting lengthens them
        raise VhafError(
            f"Ray did not start on this machine ({first_line(error).partition('. ')[0]}). "
            "It may be too busy or short of memory; run the same command again"
        ) from None
    finally:
        RayNode.start_api_server = start_api_server  # type: ignore[method-assign]
