"""The recipes in `cluster/` on separate hosts: Ray as `launcher.yaml` starts it, and MLflow as Compose does.

No Docker and no cloud take part. A host gets its image's files and variables, and runs the recipe's command.
"""

import json
import os
import secrets
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

from tests.cluster.hosts import HOME, Network
from tests.cluster.recipes import ROOT, documents, instructions, project_folder
from tests.tuning.bucket import S3Server

(LAUNCHER,), (COMPOSE,) = documents("launcher.yaml"), documents("mlflow/compose.yaml")
MLFLOW_HOST = "mlflow.example.internal"
HOSTS = ("postgres", MLFLOW_HOST, "bucket", "laptop", "head", "new-head", *(f"gpu-{each}" for each in "abcd"))
# Ray finds its address by the route to a public server, and joins no cluster when it is told not to look.
_RAY = """
import socket
from ray._private import ray_constants, services
from ray.scripts.scripts import main

ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: socket.gethostbyname(socket.gethostname())
main()"""
_STARTS = 5  # on a busy machine, Ray's own time limits end some. A cloud too would bring another host


def postgres_programs():
    """Debian keeps them off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def image_variables(dockerfile):
    settings = (word for line in instructions(dockerfile, "ENV") for word in shlex.split(line))
    return dict(os.path.expandvars(setting).split("=", 1) for setting in settings if "PATH=" not in setting)


def copy_project(target, *more):
    """What the images hold."""
    listed = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    target.mkdir()
    subprocess.run(["cp", "--recursive", "--parents", *listed, *more, target], cwd=ROOT, check=True)


class Deployment:
    def __init__(self, network: Network):
        self._network, self._token = network, secrets.token_hex()
        options = [option.split()[1] for option in LAUNCHER["docker"]["run_options"] if "--env " in option]
        self._settings = image_variables("Dockerfile") | dict(each.split("=", 1) for each in options)
        self.mlflow_address = f"{network.addresses[MLFLOW_HOST]}:5000"
        mlflow = self._start_mlflow()
        bucket = network.boot("bucket")
        self.bucket = S3Server(bucket, bucket.address)
        self._settings |= {
            "VHAF_STORAGE": self.bucket.uri("team").replace(f"user:{self.bucket.secret}@", ""),
            "AWS_ACCESS_KEY_ID": "user",
            "AWS_SECRET_ACCESS_KEY": self.bucket.secret,
            "RAY_AUTH_TOKEN": self._token,
            "RAY_worker_niceness": "0",  # the hosts share two cores
            "RAY_prestart_worker_first_driver": "0",
        }
        mlflow.wait_for(lambda: "Application startup complete" in mlflow.output)

    def _start_mlflow(self):
        password, programs = secrets.token_hex(), postgres_programs()
        user = COMPOSE["services"]["postgres"]["environment"]["POSTGRES_USER"]
        script = f"""
            {programs}/initdb --no-sync --encoding=UTF8 --auth=scram-sha-256 --username={user} \
                --pwfile=<(echo "$PGPASSWORD") data
            echo 'host all all samenet scram-sha-256' >>data/pg_hba.conf
            echo 'CREATE DATABASE {user}' | {programs}/postgres --single -D data postgres
            exec {programs}/postgres -D data -h '*' -k /tmp -F"""
        host = self._network.boot("postgres", {"PGPASSWORD": password})
        database = host.start("setpriv", "--reuid=nobody", "bash", "-ec", script)
        database.wait_for(lambda: "ready to accept connections" in database.output)

        given = {name: value for name, value in COMPOSE["services"]["mlflow"]["environment"].items() if value}
        settings = {
            "PGPASSWORD": password,
            "MLFLOW_SERVER_ALLOWED_HOSTS": f"{MLFLOW_HOST}:5000,{self.mlflow_address}",
            "MLFLOW_ARTIFACTS_DESTINATION": f"{HOME}/artifacts",
            "MLFLOW_WORKERS": "1",
        }
        host = self._installed(MLFLOW_HOST, image_variables("mlflow/Dockerfile") | given | settings)
        return host.start(f"{project_folder()}/cluster/mlflow/serve.sh")

    def _installed(self, name, settings, *more):
        host = self._network.boot(name, settings | {"PYTHONPATH": project_folder()})
        copy_project(host.path(project_folder()), *more)
        return host

    def _node(self, install, role, *options):
        """The recipe's earlier command stops a Ray that a new host does not have."""
        recipe = LAUNCHER[f"{role}_start_ray_commands"][-1]
        command = f'ray() {{ python -c {shlex.quote(_RAY)} "$@"; }}; {recipe} "$@"'
        for _ in range(_STARTS):
            host = install()
            ray = host.start("bash", "-c", command, "bash", "--object-store-memory=200000000", *options)
            if ray.process.wait(400) == 0:
                return host
            failure = ray.output
            host.power_off()
            shutil.rmtree(host.disk)
        raise AssertionError(failure)

    def head(self, name):
        """Its dashboard listens as in KubeRay, in place of an SSH tunnel, and AWS's autoscaler stays off."""
        install = partial(self._installed, name, self._settings)
        return self._node(install, "head", "--dashboard-host=0.0.0.0", "--no-monitor")

    def worker(self, name, head, link=None):
        """It has room for one trial, and cannot find MLflow."""
        settings = self._settings | {
            "RAY_HEAD_IP": head.address,
            "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR": "tests.cluster.logical_gpu.install",
            "FAULTS": json.dumps({"events": "", "gpus": [16e9, 4e9]}),
        }

        def install():
            host = self._installed(name, settings, "tests")
            names = host.path("etc/hosts")
            names.write_text(names.read_text().replace(MLFLOW_HOST, "unknown"))
            (host.cwd / "arrivals").touch()
            (host.cwd / "permits").touch()
            if link:
                host.throttle(link)
            return host

        return self._node(install, "worker", "--num-cpus=1", "--num-gpus=1")

    def laptop(self, head):
        """Its user has the token and two addresses."""
        settings = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self._token,
            "RAY_API_SERVER_ADDRESS": f"http://{head.name}:8265",
            "MLFLOW_TRACKING_URI": self._settings["MLFLOW_TRACKING_URI"],
        }
        return self._installed("laptop", settings)
