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


def start(**options: Any) -> None:
    # Despite its name, this makes 127.0.0.1 the node's address on every system.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray writes one into ~/.ray
    os.environ.setdefault("RAY_worker_niceness", "0")  # at Ray's 15, other programs starve the trials
    ray._config.initialize("")  # older versions read the mode only when they are imported
    # The API server asks cloud metadata services where it runs, even with usage statistics off.
    start_api_server = RayNode.start_api_server
    RayNode.start_api_server = lambda *arguments, **named: None  # type: ignore[method-assign]
    try:
        ray.init("local", num_cpus=_cores(), include_dashboard=False, object_store_memory=2**30, **options)
    except Exception as error:  # a bare one, if its agents take over 15 s; no setting gives them longer
        raise VhafError(
            f"Ray did not start on this machine ({first_line(error).partition('. ')[0]}). "
            "It may be too busy or short of memory; run the same command again"
        ) from None
    finally:
        RayNode.start_api_server = start_api_server  # type: ignore[method-assign]
