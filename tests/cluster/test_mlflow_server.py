"""`serve.sh`, as a browser meets it under a name of its own."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from tests.cluster.recipes import CLUSTER
from tests.tuning.launching import Machine, free_port

POST = """address => fetch(`${address}/ajax-api/2.0/mlflow/experiments/create`, {
    method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({name: location.host})
}).then(answer => answer.status, () => "blocked")"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_its_own_pages_may_post_and_other_pages_may_not(tmp_path):
    port = free_port()
    address = f"http://mlflow.team.test:{port}"
    settings = {
        "MLFLOW_PORT": str(port),
        "MLFLOW_WORKERS": "1",
        "MLFLOW_BACKEND_STORE_URI": f"sqlite:///{tmp_path}/mlflow.db",
        "MLFLOW_ARTIFACTS_DESTINATION": str(tmp_path / "artifacts"),
        "MLFLOW_SERVER_ALLOWED_HOSTS": f"mlflow.team.test:{port}, *.other.test:{port},localhost:*",
    }
    with closing(Machine(tmp_path, {})) as machine, sync_playwright() as playwright:
        server = machine.start(CLUSTER / "mlflow" / "serve.sh", environment=settings)
        server.wait_for(lambda: "Uvicorn running" in server.output)
        rules = ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=rules).new_page()
        page.goto(f"{address}/health")
        assert page.evaluate(POST, address) == 200
        page.goto(f"http://stranger.other.test:{port}/health")
        assert page.evaluate(POST, address) == "blocked"
