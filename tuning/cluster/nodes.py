"""Joins the running Ray cluster, or starts a private one on loopback."""

import logging
import os
import secrets
import socket
from dataclasses import dataclass
from typing import Any, Self
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
from ray._common.utils import get_system_memory
from ray._private import ray_constants
from ray._private.node import Node as RayNode
from ray._private.utils import get_num_cpus, read_ray_address

from vhaf.errors import VhafError, first_line

_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@dataclass(frozen=True)
class Node:
    id: str
    host: str
    cpus: float
    gpus: float
    memory: float  # bytes


def live_nodes() -> list[Node]:
    return [
        Node(
            node["NodeID"],
            node["NodeManagerHostname"],
            *(node["Resources"].get(key, 0) for key in ("CPU", "GPU", "memory")),
        )
        for node in ray.nodes()
        if node["Alive"]
    ]


@dataclass(frozen=True)
class Cluster:
    address: str | None  # None for this machine alone
    nodes: list[Node]
    is_managed: bool = False  # by KubeRay or Ray's launcher, which can add nodes

    @classmethod
    def find(cls) -> Self:
        """Join a running cluster, or else describe this machine, on which `start` will start Ray."""
        if not (address := _running_address()):
            import torch

            gpus = torch.cuda.device_count()
            return cls(None, [Node("", socket.gethostname(), get_num_cpus(), gpus, get_system_memory())])
        try:
            ray.init(address, **_QUIET)
        except Exception as error:  # refusals, tokens and versions each have their own
            raise VhafError(f"cannot join the Ray cluster at {address}: {first_line(error)}") from None
        worker: Any = ray._private.worker.global_worker
        known = worker.gcs_client.get_all_node_info().values()
        return cls(address, live_nodes(), any(node.node_type_name for node in known))

    @property
    def gpus(self) -> float:
        return sum(node.gpus for node in self.nodes)

    def start(self) -> None:
        if ray.is_initialized():
            return
        # Despite its name, this makes 127.0.0.1 the node's address on every system.
        os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
        ray_constants.ENABLE_RAY_CLUSTER = False
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray writes one into ~/.ray
        # The API server asks cloud metadata services where it runs, even with usage statistics off.
        with patch.object(RayNode, "start_api_server"):
            ray.init("local", include_dashboard=False, object_store_memory=2**30, **_QUIET)

    def __str__(self) -> str:
        size = f"{sum(node.cpus for node in self.nodes):g} CPUs, {self.gpus:g} GPUs"
        return (
            f"the Ray cluster at {self.address} ({len(self.nodes)} nodes, {size})"
            if self.address
            else f"this machine ({size})"
        )


def _running_address() -> str | None:
    given = os.environ.get("RAY_ADDRESS") or "auto"
    if given == "local":
        return None
    if "://" in given:
        # That is where jobs are submitted. Inside a job, Ray sets the address of the cluster itself.
        raise VhafError(
            f"RAY_ADDRESS is {given}, which takes jobs: run `ray job submit -- python tuning/search.py`, "
            "or set RAY_ADDRESS=local to search on this machine"
        )
    address = read_ray_address() if given == "auto" else given
    if address and _answers(address):  # a dead head leaves its address file behind
        return address
    if os.environ.get("RAY_ADDRESS"):
        raise VhafError(f"no Ray cluster answers at RAY_ADDRESS={given}; start it, or unset RAY_ADDRESS")
    return None


def _answers(address: str) -> bool:
    try:
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=5).close()
    except (OSError, ValueError):
        return False
    return True
