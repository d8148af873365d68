import shutil
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.tuning.launching import Machine, free_port


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory, empty_database):
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()
    database = shutil.copy(empty_database, folder)
    settings = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with closing(Machine(folder, {})) as machine:
        command = [
            "mlflow",
            "server",
            "--port",
            port,
            "--workers=1",
            f"--backend-store-uri=sqlite:///{database}",
        ]
        server = machine.start(*command, environment=settings)
        server.wait_for(lambda: "Uvicorn running" in server.output)
        yield port


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body, mode = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.mode
        self.server.troubled += mode != "up"
        if mode == "hang":
            self.server.recovered.wait()
        if mode in ("hang", "down"):
            return
        if mode == "slow upload" and self.command == "PUT" and "checkpoint-0" in self.path:
            self.server.recovered.wait()
        status, content = 503, b"unavailable"
        if mode == "413" and len(body) > 10_000:
            status = 413
        elif mode == "mlflow 2" and self.path == "/version":
            status, content = 200, b"2.22.1"
        elif mode == "token" and self.headers["Authorization"] != "Bearer hunter2":
            status = 401
        elif mode != "503" and not (mode == "refuses metrics" and "log-batch" in self.path):
            with closing(HTTPConnection("127.0.0.1", self.server.behind)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                answer = connection.getresponse()
                status, content = answer.status, answer.read()
        if (
            mode == "loses answers"
            and (self.path, body) not in self.server.lost
            and "search" not in self.path
        ):
            self.server.lost.add((self.path, body))
            status, content = 502, b"the request arrived, but its answer is lost"
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(mlflow_server):
    """A real MLflow server behind a relay whose `mode` is up, or names a fault."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as relay:
        relay.behind, relay.mode, relay.troubled = mlflow_server, "up", 0
        relay.recovered, relay.lost = threading.Event(), set()
        relay.uri = f"http://127.0.0.1:{relay.server_port}"
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield relay
        relay.recovered.set()
        relay.shutdown()
