"""A Ray cluster of several nodes on one machine's loopback."""

import secrets
import sys

from tests.tuning.launching import free_port

# `ray start` has no option for a second node on loopback.
_RAY_ON_LOOPBACK = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main

ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()"""
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


class Nodes:
    def __init__(self, machine):
        self._machine, self._port = machine, free_port()
        # Without this file, a head asks cloud metadata services where it runs.
        (machine.home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        machine.environment |= {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "none",
            "RAY_health_check_period_ms": "500",
            "RAY_worker_niceness": "0",  # or a test that runs beside this one starves its trials
        }
        head = ["--head", f"--port={self._port}", "--include-dashboard=false"]
        self._await(self._start("head", ["ray"], *head, "--num-cpus=4", "--num-gpus=0"))

    def add_gpu_nodes(self, names, hidden, gpus=1):
        """Each has declared GPUs, a VHAF_HOME of its own, and an empty disk in place of `hidden`."""
        hide = [*PRIVATE_MOUNTS, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
        ray = [*hide, sys.executable, "-c", _RAY_ON_LOOPBACK]
        options = [f"--address=127.0.0.1:{self._port}", "--num-cpus=4", f"--num-gpus={gpus}"]
        options += ['--resources={"accelerator_type:T4": 1}', "--labels=pool=training"]
        for name in names:  # nodes that start together may choose the same name for their sockets
            self._await(self._start(name, ray, *options))

    def _start(self, name, ray, *options):
        any_ports = ["--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"]
        return self._machine.start(
            *(*ray, "start", "--block", "--object-store-memory=200000000", *any_ports, *options),
            environment={
                "NODE_NAME": name,
                "VHAF_HOME": str(self._machine.folder / name),
                "PYTHONUNBUFFERED": "1",
            },
        )

    @staticmethod
    def _await(node):
        node.wait_for(lambda: "Ray runtime started" in node.output)
