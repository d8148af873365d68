import json
import re
import socket
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest


def test_an_export_is_served_with_ids_limits_and_refusals(machine, fitted_model, vhaf):
    assert "model.onnx" in vhaf("export", fitted_model, "--out", machine.cwd / "export").out
    assert "already exists" in vhaf("export", fitted_model, "--out", machine.cwd / "export", status=2).err
    server = machine.start("vhaf", "serve", "export", "--port", 0)
    address = server.wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+", server.output))[0]
    opener = build_opener(ProxyHandler({}))

    def ask(**body):
        request = Request(
            f"{address}/invocations", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        return json.load(opener.open(request))["predictions"]

    assert opener.open(f"{address}/health").status == 200
    (row,) = ask(inputs={"id": ["a1"], "text": ["so price"]}, params={"threshold": 0, "top": 2})
    assert (row["id"], row["labels"][0], len(row["labels"])) == ("a1", "cost", 2)
    assert ask(dataframe_records=[{"id": 3, "text": "so price"}])[0]["id"] == 3
    assert ask(inputs=["so price"])[0]["labels"] == ["cost"]
    for body, cause in [
        ({"inputs": ["fit"], "params": {"treshold": 0.5}}, "threshold"),
        ({"inputs": ["fit"], "params": {"explain": True}}, "serve its model"),
        ({"inputs": ["fit"] * 1001}, "limit of 1,000"),
    ]:
        with pytest.raises(HTTPError, match="400") as refusal:
            ask(**body)
        assert cause in refusal.value.read().decode()
    too_long = Request(f"{address}/invocations", b"", {"Content-Length": "10000001"})
    with pytest.raises(HTTPError, match="413"):
        opener.open(too_long)
    server.process.terminate()
    server.process.wait(20)
    assert "Traceback" not in server.output


def test_a_port_in_use_is_named(fitted_model, vhaf):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in vhaf("serve", fitted_model, "--port", taken.getsockname()[1], status=2).err
