"""MLflow's server on loopback, for a store that is a database."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import psutil

from tuning.tracking.store import Store
from vhaf.errors import InputError, VhafError
from vhaf.storage import vhaf_home


@contextmanager
def serve(store: Store, port: int) -> Iterator[psutil.Popen]:
    """Enters once the server answers."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(
            f"--port: cannot use {port} ({os.strerror(error.errno or 0)}); give another"
        ) from None
    log = vhaf_home() / "ui.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not an argument, which other users could read
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # saves ten processes
    }
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += ["--no-serve-artifacts", "--default-artifact-root", store.artifact_root.as_uri()]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log.open("wb") as output:
        server = psutil.Popen(command, env=os.environ | settings, stdout=output, stderr=subprocess.STDOUT)
    try:
        while server.poll() is None and not _is_up(port):
            time.sleep(0.3)
        if server.poll() is None:
            yield server
        raise VhafError(f"MLflow's server has stopped; see {log}")
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                process.terminate()
        server.wait()


def _is_up(port: int) -> bool:
    try:
        build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True
