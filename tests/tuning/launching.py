"""Runs real searches in processes of their own, as a user with a bare environment would."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tuning.record.folder import Folder
from tuning.record.record import Record

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent

# A server is slow to take its port, so no one else may be given it meanwhile. These lie below the ports
# that the system hands out, each test process has its own, and none comes twice.
_FIRST_PORT = 20000 + 200 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = iter(range(_FIRST_PORT, _FIRST_PORT + 200))


def tiny_study(encoder, **sections):
    """Steps of two episodes, and rungs after one and after two of them."""
    return {
        "ships": "trained",  # so few episodes would lose to no training
        "budget": {"trials": 4},
        "resources": {"cpus_per_trial": 1, "concurrent_trials": 1, "precision": "float32"},
        "asha": {"episodes_per_step": 2, "max_steps": 4, "reduction": 2},
        "evaluation": {"val_episodes": 6, "test_episodes": 6},
        "space": {
            "encoder": str(encoder),
            "mlm": str(encoder),
            "m": 0,
            "patience": 0,
            "lr": {"log": [1e-4, 1e-2]},
            "head_lr": {"log": [1e-4, 1e-2]},
            "model": {
                "vhaf": {"d3": [16, 32], "alpha": {"float": [0.5, 0.99]}},
                "proto-slwla": {"tau": {"float": [0.1, 0.5]}},
            },
        },
    } | sections


def tiny_own_study(encoder, data):
    return tiny_study(encoder) | {
        "task": "own",
        "ships": "better",
        "objective": "ap",
        "data": str(data),
        "budget": {"trials": 3},
        "asha": {"episodes_per_step": 15, "max_steps": 2, "reduction": 2},
        "evaluation": {},
        "space": {
            **dict.fromkeys(("encoder", "mlm"), str(encoder)),
            "m": 1,
            "averaging": 10,
            "lr": {"log": [3e-3, 1e-2]},
            "head_lr": 1e-2,
        },
    }


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("this test process has used up its ports")


def wait_until(condition, seconds=400, explain=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"nothing after {seconds} s\n{explain()}"
        time.sleep(0.1)
    return found


class Launched:
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("wb") as output:
            self.process = psutil.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, condition):
        def check():
            has_ended = self.process.poll() is not None
            found = condition()
            assert found or not has_ended, self.output
            return found

        return wait_until(check, explain=lambda: self.output)

    def finish(self, status=0):
        assert self.process.wait(400) == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output


class Machine:
    """A user's home, current folder and study. Whatever starts here carries a mark, and ends with it."""

    def __init__(self, folder, study):
        self.folder, self.out = folder, folder / "search"
        self.home, self.cwd, self.vhaf_home = folder / "home", folder / "cwd", folder / "vhaf-home"
        self.home.mkdir()
        self.cwd.mkdir()
        self.study = folder / "tiny.yaml"
        self.study.write_text(json.dumps(study))
        self._events = folder / "events.jsonl"
        self._events.touch()
        self.environment = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "VHAF_HOME": str(self.vhaf_home),
            "RAY_TMPDIR": tempfile.mkdtemp(prefix="ray", dir="/tmp"),  # a socket's path must be short
            "HF_HUB_OFFLINE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "SPT_NOENV": "1",  # or Ray's process titles would overwrite the mark
            "TEST_MARK": secrets.token_hex(),
        }
        if other_ray := os.environ.get("VHAF_TEST_RAY"):  # a folder that holds another version
            self.environment["PYTHONPATH"] = other_ray

    def start(self, *command, environment=(), cwd=None):
        log = self.folder / f"{time.monotonic_ns()}.log"
        return Launched(command, log, env=self.environment | dict(environment), cwd=cwd or self.cwd)

    def search(self, *arguments, faults=None, environment=(), prefix=()):
        script = ROOT / "tuning" / "search.py" if faults is None else Path(__file__).with_name("injected.py")
        settings = {
            "FAULTS": json.dumps({"events": str(self._events), **(faults or {})}),
            **dict(environment),
        }
        command = [*prefix, sys.executable, script, self.study, "--out", self.out, *arguments]
        return self.start(*command, environment=settings)

    def events(self):
        """One for each step that a trial with `faults` began."""
        return [json.loads(line) for line in self._events.read_text().split("\n")[:-1]]

    def release_trials(self):
        self._events.with_suffix(".go").touch()

    def record(self):
        return Record.open(Folder.at(self.out))

    def summary(self):
        return json.loads(Folder.at(self.out).read("summary.json"))

    def processes(self, **settings):
        wanted = {"TEST_MARK": self.environment["TEST_MARK"], **settings}
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE and wanted.items() <= process.environ().items():
                    found.append(process)
        return found

    def kill(self, **settings):
        while processes := self.processes(**settings):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def close(self):
        self.kill()
        shutil.rmtree(self.environment["RAY_TMPDIR"], ignore_errors=True)
