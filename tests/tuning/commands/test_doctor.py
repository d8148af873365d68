import json

from tests.tuning.launching import free_port


def test_the_doctor_tries_every_part_goes_on_past_a_failure_and_leaves_nothing(machine):
    command = f"vhaf doctor {machine.study} --json > found.json"
    away = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"}
    output = machine.start("sh", "-c", command, environment=away).finish(1)
    found = json.loads((machine.cwd / "found.json").read_bytes())
    ((node,), (problem,)) = found["nodes"], found["problems"]
    assert (found["ok"], node["device"], node["precision"]) == (False, "CPU", "float32")
    assert [model["model"] for model in node["models"] if model["episodes_per_second"] > 0] == [
        "vhaf",
        "proto-slwla",
    ]
    assert 0 < node["peak_memory_gb"] < node["memory_gb"]
    assert found["storage"]["has_locks"]
    assert "cannot reach MLflow" in problem
    assert problem in output
    assert not (machine.vhaf_home / "searches").exists()
