"""A cluster that has nothing but the oldest supported Ray."""

import json
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

from tests.cluster.isolated import run_isolated
from tests.cluster.recipes import ROOT, documents
from tests.tuning.launching import Machine, tiny_study

(RUNTIME,) = documents("runtime-env.yaml")
STORY = """
ray start --head --block --object-store-memory=300000000 --dashboard-host=127.0.0.1 >"$FOLDER/head.log" 2>&1 &
for _ in $(seq 60); do ray job list >/dev/null 2>&1 && break; sleep 1; done
submit() { ray job submit --working-dir . --runtime-env cluster/runtime-env.yaml -- "$@"; }
submit python -m tuning doctor "$STUDY"
submit python tuning/search.py "$STUDY" --out "$OUT"
"""


def test_the_runtime_environment_has_every_dependency_but_ray():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(needed) - set(RUNTIME["pip"]["packages"]) == {
        each for each in needed if each.startswith("ray")
    }


@pytest.mark.long
def test_the_documented_commands_check_it_and_search_on_it(tmp_path, tiny_bert, shared):
    """It fetches packages, which the nodes then install with no network."""
    bare, wheels, pins = tmp_path / "bare", tmp_path / "wheels", tmp_path / "pins.txt"
    pins.write_text(
        "".join(line for line in (ROOT / "constraints.txt").open() if not line.startswith("ray=="))
    )
    subprocess.run([sys.executable, "-m", "venv", bare], check=True)
    pip = [bare / "bin" / "pip", "--quiet"]
    subprocess.run([*pip, "install", "--no-compile", "ray[default]==2.56.0"], check=True)
    subprocess.run([*pip, "download", "-c", pins, "-d", wheels, *RUNTIME["pip"]["packages"]], check=True)
    with closing(Machine(tmp_path, tiny_study(tiny_bert))) as machine:
        settings = {"FOLDER": tmp_path, "OUT": machine.out, "STUDY": machine.study, "PIP_FIND_LINKS": wheels}
        settings |= {"PATH": f"{bare}/bin:/usr/bin:/usr/sbin", "PIP_NO_INDEX": 1, "PIP_NO_COMPILE": 0}
        output = run_isolated(
            machine, shared, STORY, **{name: str(value) for name, value in settings.items()}
        )
        assert "All is well" in output
        assert "the Ray cluster at" in output
        assert machine.summary()["state"] == "finished"
        assert json.loads((machine.out / "search.json").read_bytes())["versions"]["ray"] == "2.56.0"
