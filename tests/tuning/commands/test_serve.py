import io
import json
import re
import socket
import time
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest

from tests.tuning.launching import Machine
from vhaf.prediction.export.recipe import ClassifierRecipe

LONG = 1234567890123456789


class Served:
    def __init__(self, machine, model):
        self.launched = machine.start("vhaf", "serve", model, "--port", 0)
        self.address = self.launched.wait_for(
            lambda: re.search(r"http://127\.0\.0\.1:\d+", self.launched.output)
        )[0]
        self.open = build_opener(ProxyHandler({})).open
        assert self.open(f"{self.address}/health").status == 200

    def ask(self, body, kind="application/json", query=""):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        request = Request(f"{self.address}/invocations{query}", content, {"Content-Type": kind})
        return json.load(self.open(request), parse_constant=pytest.fail)["predictions"]


@pytest.fixture(scope="module")
def export(fitted_model, tmp_path_factory):
    ClassifierRecipe(fitted_model).export(folder := tmp_path_factory.mktemp("served") / "export")
    return folder


@pytest.fixture(scope="module")
def server(export):
    with closing(Machine(export.parent, {})) as machine:
        yield Served(machine, export)


def test_an_export_is_replaced_only_by_force_and_nothing_else_ever(fitted_model, vhaf):
    assert "model.onnx" in vhaf("export", fitted_model, "--out", "export").out
    assert "already exists" in vhaf("export", fitted_model, "--out", "export", status=2).err
    Path("export/model.onnx").write_bytes(b"")
    vhaf("export", fitted_model, "--out", "export", "--force")
    assert Path("export/model.onnx").read_bytes()
    assert "other files" in vhaf("export", fitted_model, "--out", fitted_model, "--force", status=2).err


IDS, TEXTS = ["007", LONG, None, {"a": 1}, [1, "b"]], ["so price", "so screen", None, "", "so price \ud83d"]
RECORDS = [{"id": key, "text": text} for key, text in zip(IDS, TEXTS, strict=True)]


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": {"id": IDS, "text": TEXTS}},
        *({key: RECORDS} for key in ("inputs", "instances", "dataframe_records")),
        {
            "dataframe_split": {
                "columns": ["id", "text"],
                "index": [0] * 5,
                "data": list(zip(IDS, TEXTS, strict=True)),
            }
        },
    ],
)
def test_every_form_of_request_gets_its_ids_back_as_they_were(server, body):
    rows = server.ask(body)
    assert json.dumps([row["id"] for row in rows]) == json.dumps(IDS)
    assert [row["labels"] for row in rows] == [["cost"], ["display"], [], [], ["cost"]]


def test_tables_and_plain_texts_are_taken_too(server):
    (row,) = server.ask(b"id,postcode,text\r\n007,01234,so price\r\n", "text/csv; charset=UTF-8")
    assert (row["id"], row["postcode"], row["labels"]) == ("007", "01234", ["cost"])
    pd.DataFrame({"id": [LONG], "text": ["so price"]}).to_parquet(content := io.BytesIO())
    assert server.ask(content.getvalue(), "application/vnd.apache.parquet")[0]["id"] == LONG
    first, blank = server.ask({"inputs": ["so price", None], "params": {"threshold": 0, "top": 2}})
    assert (first["labels"][0], len(first["labels"]), blank["labels"]) == ("cost", 2, [])


def test_a_blank_line_under_one_column_gets_its_answer(server):
    rows = server.ask(b"\ntext\r\nso price\r\n\r\n\r\nso screen\r\n", "text/csv")
    assert [row["labels"] for row in rows] == [["cost"], [], [], ["display"]]
    assert [row["id"] for row in server.ask(b"id,text\n1,a\n\n2,b\n\n", "text/csv")] == ["1", "2"]


def test_an_answer_is_json_whatever_numbers_were_sent(server):
    (row,) = server.ask(b'{"inputs": [{"text": NaN, "a": 1e999, "b": {"c": [-Infinity, NaN, 1.5]}}]}')
    assert (row["text"], row["a"], row["b"]) == ("", None, {"c": [None, None, 1.5]})
    pd.DataFrame({"ratio": [float("inf")], "text": ["so price"]}).to_parquet(content := io.BytesIO())
    assert server.ask(content.getvalue(), "application/vnd.apache.parquet")[0]["ratio"] is None


def test_a_parameter_in_the_address_is_not_ignored(server):
    with pytest.raises(HTTPError, match="400"):
        server.ask(b"text\nso price\n", "text/csv", "?threshold=0.9")


def test_the_shared_requests_keep_their_ids(server, shared):
    folder = shared / "data" / "ordinary"
    rows = server.ask((folder / "serve-ids.csv").read_bytes(), "text/csv")
    assert [(row["id"], row["postcode"]) for row in rows] == [("007", "01234"), ("008", "")]
    assert [row["id"] for row in server.ask((folder / "serve-long-id.json").read_bytes())] == [LONG, None]


@pytest.mark.parametrize(
    ("body", "kind", "status", "cause"),
    [
        ({"inputs": ["fit"], "params": {"treshold": 0.5}}, "application/json", 400, "threshold"),
        ({"inputs": ["fit"], "params": {"explain": True}}, "application/json", 400, "serve its model"),
        ({"inputs": ["fit"] * 1001}, "application/json", 400, "limit of 1,000"),
        ({"inputs": [["fit"]]}, "application/json", 400, "must be a string"),
        ({"text": "fit"}, "application/json", 400, "exactly one of"),
        ({"dataframe_split": {"columns": ["text"], "data": [[1, 2]]}}, "application/json", 400, "2 cells"),
        ({"inputs": ["fit"], "threshold": 0.9}, "application/json", 400, "belongs in the params"),
        ({"inputs": ["fit"], "parameters": {"top": 1}}, "application/json", 400, "'parameters'"),
        ({"dataframe_split": {"column": ["id"], "data": [["a"]]}}, "application/json", 400, "'column'"),
        (b"text,text\na,b\n", "text/csv", 400, "two columns"),
        (b"{", "application/json", 400, "not readable"),
        pytest.param(b"[" * 100_000, "application/json", 400, "not readable", id="deep"),
        (b"text\n\xff", "text/csv", 400, "not readable"),
        (b"text", "application/vnd.apache.parquet", 400, "not readable"),
        (b"fit", "text/plain", 415, "application/json"),
    ],
)
def test_a_bad_request_gets_its_cause_and_no_stack_trace(server, body, kind, status, cause):
    with pytest.raises(HTTPError, match=str(status)) as refusal:
        server.ask(body, kind)
    reply = json.load(refusal.value)
    assert (list(reply), cause in reply["message"]) == (["error_code", "message"], True)


def test_a_request_takes_memory_by_its_size(server):
    def peak():
        status = Path(f"/proc/{server.launched.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    server.ask({"inputs": ["so price"] * 1000})
    before = peak()
    assert len(server.ask({"inputs": ["so price. " * 50_000, *["fit"] * 999]})) == 1000
    assert peak() - before < 100e6  # 1,000 rows as wide as the longest would be 2 GB
    with pytest.raises(HTTPError, match="413"):
        server.open(Request(f"{server.address}/invocations", b"", {"Content-Length": "10000001"}))


def test_a_stalled_client_does_not_keep_the_server_from_stopping(machine, export):
    server = Served(machine, export)
    with socket.create_connection(("127.0.0.1", int(server.address.rpartition(":")[2]))) as stalled:
        stalled.sendall(b"POST /invocations HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        time.sleep(0.5)
        server.launched.process.terminate()
        server.launched.process.wait(15)
    assert "Traceback" not in server.launched.output


def test_a_port_in_use_is_named(fitted_model, vhaf):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in vhaf("serve", fitted_model, "--port", taken.getsockname()[1], status=2).err
