"""Joins the running Ray cluster, or stands for this machine."""

import logging
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

import ray

from vhaf.data.notes import counted
from vhaf.errors import VhafError, first_line

GPU_TYPE = "accelerator_type:"  # the start of a resource's name
_HEAD, _GROUP = "node:__internal_head__", "ray.io/node-group"
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@dataclass(frozen=True)
class Node:
    id: str
    host: str
    cpus: float
    gpus: float
    memory: float  # bytes
    gpu_type: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    is_head: bool = False

    @classmethod
    def of(cls, listed: Mapping[str, Any]) -> Self:
        resources = listed["Resources"]
        gpu_types = (name.removeprefix(GPU_TYPE) for name in resources if name.startswith(GPU_TYPE))
        cpus, gpus, memory = (resources.get(name, 0) for name in ("CPU", "GPU", "memory"))
        name, labels = listed["NodeManagerHostname"], listed["Labels"]
        return cls(
            listed["NodeID"], name, cpus, gpus, memory, next(gpu_types, None), labels, _HEAD in resources
        )

    @property
    def kind(self) -> tuple[float, float, str | None]:
        return self.cpus, self.gpus, self.gpu_type


def live_nodes() -> list[Node]:
    return [Node.of(listed) for listed in ray.nodes() if listed["Alive"]]


@dataclass(frozen=True)
class Cluster:
    address: str | None  # None for this machine alone
    nodes: list[Node]
    has_autoscaler: bool = False

    @classmethod
    def find(cls) -> Self:
        """Join a running cluster, or else describe this machine, on which `start` will start Ray."""
        if not (address := _running_address()):
            from tuning.cluster import embedded

            return cls(None, [Node("", *embedded.this_machine())])
        try:
            ray.init(address, **_QUIET)
        except Exception as error:  # refusals, tokens and versions each have their own
            raise VhafError(f"cannot join the Ray cluster at {address}: {first_line(error)}") from None
        nodes = live_nodes()
        return cls(address, nodes, _has_autoscaler(nodes))

    @property
    def gpus(self) -> float:
        return sum(node.gpus for node in self.nodes)

    def grows(self, said: bool | None = None) -> bool:
        """If it has an autoscaler, unless the study has `said` otherwise."""
        return bool(self.address) and (self.has_autoscaler if said is None else said)

    def offers_gpus(self, autoscaling: bool | None = None) -> bool:
        """Now or on demand. An autoscaler's lone head is taken to be waiting for GPU work."""
        return self.gpus > 0 or (self.grows(autoscaling) and all(node.is_head for node in self.nodes))

    def start(self) -> None:
        if not ray.is_initialized():
            from tuning.cluster import embedded

            embedded.start(**_QUIET)

    def __str__(self) -> str:
        size = f"{counted(sum(node.cpus for node in self.nodes), 'CPU')}, {counted(self.gpus, 'GPU')}"
        return (
            f"the Ray cluster at {self.address} ({len(self.nodes)} nodes, {size})"
            if self.address
            else f"this machine ({size})"
        )


def _has_autoscaler(nodes: list[Node]) -> bool:
    """Ray does not say. Its launcher always runs one, and gives each node a group.

    KubeRay gives groups in a fixed cluster too. Only for an autoscaler does it turn the head's monitor off.
    """
    command = os.environ.get("KUBERAY_GEN_RAY_START_CMD", "")  # of the pod in which the driver runs
    return "--no-monitor" in command if "--head" in command else any(_GROUP in node.labels for node in nodes)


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
    address: str | None = given
    if given == "auto":
        from tuning.cluster import embedded

        address = embedded.address_of_local_head()
    if address and _answers(address):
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
