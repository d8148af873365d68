import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution, packages_distributions
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from mlflow.models import Model

import vhaf as library
from tests.tuning.launching import free_port

TEXTS = ["Lovely soup, but the waiter was rude.", "", "Too expensive."]
FIXED = [
    {"text": "The pasta was delicious.", "labels": ["food"]},
    {"text": "Our waiter ignored us.", "labels": ["service"]},
]
OWN = {
    "examples": [
        {"text": "It cost too much.", "labels": ["price"]},
        {"text": "The room was loud.", "labels": ["noise"]},
        {"text": "We came on a Monday.", "labels": []},
    ],
    "descriptions": {"price": "what it costs"},
}


def test_the_promoted_model_answers_http_with_a_fixed_or_a_sent_support_set(search, machine, vhaf, store):
    Path("support.jsonl").write_text("\n".join(map(json.dumps, FIXED)))
    assert "predicts in a fresh process" in vhaf("promote", search, "--support", "support.jsonl").out
    model = library.load(search / "best")
    expected = {
        "fixed": list(model.with_support(FIXED).predict(TEXTS)),
        "own": list(model.with_support(**OWN).predict(TEXTS)),
    }
    shutil.rmtree(search)
    port = free_port()
    server = machine.start(
        *("mlflow", "models", "serve", "-m", "models:/vhaf@champion", "--env-manager=local", "--port", port),
        environment={"MLFLOW_TRACKING_URI": store.uri, "MLFLOW_DISABLE_TELEMETRY": "true"},
    )
    server.wait_for(lambda: "Uvicorn running" in server.output)

    def ask(**params):
        body = json.dumps({"inputs": {"text": TEXTS}, "params": params}).encode()
        request = Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})
        return json.load(build_opener(ProxyHandler({})).open(request))["predictions"]

    kinds = ["own", "fixed"] * 6
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda kind: ask(support=OWN) if kind == "own" else ask(), kinds))
    for kind, rows in zip(kinds, answers, strict=True):
        for row, local in zip(rows, expected[kind], strict=True):
            assert (row["text"], row["labels"]) == (local.text, local.labels)
            assert row["scores"] == pytest.approx(local.scores, abs=1e-3)
    assert all(list(row["explanation"]) == row["labels"] for row in ask(explain=True))
    with pytest.raises(HTTPError, match="400") as refusal:
        ask(support={"examples": FIXED[:1]})
    assert b"at least two classes" in refusal.value.read()


def test_the_stored_model_has_no_pickle_and_requirements_that_suffice(
    search, machine, vhaf, store, unverified
):
    vhaf("promote", search)
    stored = Path(store.client().get_model_version_download_uri("vhaf", 1).removeprefix("file://"))
    model = Model.load(stored)
    assert {"support", "threshold", "top"} <= {each.name for each in model.signature.params}
    assert model.saved_input_example_info
    assert not [path for path in stored.rglob("*") if path.suffix in (".pkl", ".pt", ".bin")]
    requirements = (stored / "requirements.txt").read_text().split()
    assert not [line for line in requirements if "+" in line or line.startswith("vhaf")]

    script = f"""
import json, sys, vhaf
list(vhaf.load("artifacts/model").with_support({FIXED}).predict(["soup"], explain=True))
used = [vars(module).values() for name, module in sys.modules.items() if name.startswith("vhaf")]
names = {{getattr(each, "__module__", getattr(each, "__name__", "")) for found in used for each in found}}
print(json.dumps(sorted({{name.partition(".")[0] for name in names if name}})))"""
    printed = machine.start("python", "-c", script, cwd=stored).finish()
    owners = packages_distributions()
    needed = {distribution(owners[name][0]).name for name in json.loads(printed) if name in owners}
    assert {"torch", "transformers"} <= needed
    listed = {distribution(line.partition("==")[0]).name for line in requirements}
    assert needed - listed <= {
        "vhaf",
        "pydantic_core",
    }  # one is stored with the model, one comes with pydantic
