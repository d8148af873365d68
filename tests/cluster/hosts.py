"""Separate hosts on one machine, joined by a bridge with no route out.

A host has its own name, address, processes, /tmp, /home and /opt. The bridge is in this process's network,
which must be an empty one, as `unshare --net` gives.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from tests.tuning.launching import BIN, Launched

HOME = "/home/user"
# So that Ray, MLflow and the libraries ask no outside service anything, not even for a route.
_PRIVATE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
_NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid"]
# The first process lives until its input ends, and the host with it, even if the test is killed.
_BOOT = """
hostname "$0"
for tools; do mkdir -p ".$tools" && mount --bind -o ro "$tools" ".$tools"; done
for each in etc/hosts etc/resolv.conf dev/shm home opt tmp; do
    mount --no-canonicalize --rbind $each /$each
done
ip link set lo up
echo up
read -r _"""


def ip(*arguments):
    subprocess.run(["ip", *map(str, arguments)], check=True)


def has_empty_network():
    return not any(each.isup for name, each in psutil.net_if_stats().items() if name != "lo")


class Network:
    def __init__(self, folder, names):
        """This process is the first address, and the hosts of these `names` may take the next."""
        assert has_empty_network()
        self.folder, self._hosts = folder, []
        self.addresses = {name: f"10.0.0.{number}" for number, name in enumerate(names, 2)}
        ip("link", "add", "name", "bridge0", "type", "bridge")
        ip("address", "add", "10.0.0.1/24", "dev", "bridge0")
        ip("link", "set", "bridge0", "up")
        ip("link", "set", "lo", "up")

    def boot(self, name, environment=()):
        self._hosts.append(Host(self, name, dict(environment)))
        return self._hosts[-1]

    def close(self):
        for host in self._hosts:
            host.power_off()
        ip("link", "delete", "bridge0")


class Host:
    def __init__(self, network, name, environment):
        self.name, self.address = name, network.addresses[name]
        self.disk, self._port = network.folder / name, f"port{self.address.rpartition('.')[2]}"
        self.environment = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": HOME,
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
            **_PRIVATE,
            **environment,
        }
        for folder in ("etc", "dev/shm", "opt", "tmp", HOME):
            self.path(folder).mkdir(parents=True)
            self.path(folder).chmod(0o777)
        names = {"localhost": "127.0.0.1"} | network.addresses
        self.path("etc/hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        self.path("etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
        # Without this file, a Ray head asks cloud metadata services where it runs.
        (self.cwd / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")

        tools = sorted({sys.prefix, sys.base_prefix, str(Path(shutil.which("weed")).parent)})
        self._power = psutil.Popen(
            ["unshare", *_NAMESPACES, "--fork", "--mount-proc", "bash", "-ec", _BOOT, name, *tools],
            cwd=self.disk,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._power.stdout.readline() == b"up\n"
        (first,) = self._power.children()
        self._enter = ["nsenter", f"--target={first.pid}", *_NAMESPACES]
        ip("link", "add", "name", self._port, "type", "veth", "peer", "name", "eth0", "netns", first.pid)
        ip("link", "set", self._port, "master", "bridge0", "up")
        self.run("sh", "-ec", f"ip address add {self.address}/24 dev eth0; ip link set eth0 up")

    def path(self, path):
        """Where this process finds a file of the host's."""
        return self.disk / path.lstrip("/")

    @property
    def cwd(self):
        return self.path(HOME)

    def start(self, *command, cwd=HOME):
        log = self.disk / f"{len(list(self.disk.glob('*.log')))}.log"
        return Launched([*self._enter, "env", f"--chdir={cwd}", *command], log, env=self.environment)

    def run(self, *command, cwd=HOME):
        return self.start(*command, cwd=cwd).finish()

    def unplug(self):
        """Beyond its own card, so the host sees only that nothing answers."""
        ip("link", "set", self._port, "nomaster")

    def plug_in(self):
        ip("link", "set", self._port, "master", "bridge0")

    def throttle(self, rate):
        limit = ["root", "tbf", "rate", rate, "burst", "32k", "latency", "1s"]
        subprocess.run(["tc", "qdisc", "add", "dev", self._port, *limit], check=True)
        self.run("tc", "qdisc", "add", "dev", "eth0", *limit)

    def power_off(self):
        """No process gets to say goodbye."""
        if self._power.poll() is None:
            ip("link", "delete", self._port)
            self._power.communicate()
