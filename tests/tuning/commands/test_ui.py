import json
import socket
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.tuning.launching import free_port, wait_until


def test_the_ui_serves_the_store_on_loopback_and_leaves_no_process(machine, store):
    port = free_port()
    ui = machine.start("vhaf", "ui", "--port", port)
    ui.wait_for(lambda: "Ctrl-C" in ui.output)
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=vhaf"
    experiment = json.load(build_opener(ProxyHandler({})).open(url))["experiment"]
    assert experiment["experiment_id"] == store.experiment_id(store.client())
    assert f"/#/experiments/{experiment['experiment_id']}/runs" in ui.output
    connections = [each for process in machine.processes() for each in process.net_connections()]
    assert {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    ui.process.terminate()
    wait_until(lambda: not machine.processes(), 30)
    assert not list(machine.cwd.iterdir())


def test_a_port_in_use_is_refused(vhaf, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in vhaf("ui", "--port", taken.getsockname()[1], status=2).err
