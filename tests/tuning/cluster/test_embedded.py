"""Ray's start on a busy machine, where its agents come late."""

import sys

import pytest

pytestmark = pytest.mark.long

LATE = """
import sys, time

if any(word.endswith({!r}) for word in sys.orig_argv[:3]):
    time.sleep(300)"""
TASK = """
import ray
from tuning.cluster import embedded

embedded.start()
print("The task gave", ray.get(ray.remote(lambda: 7).remote()))"""


def with_late(agent, machine):
    (machine.cwd / "sitecustomize.py").write_text(LATE.format(agent))
    return {"PYTHONPATH": ":".join(filter(None, (str(machine.cwd), machine.environment.get("PYTHONPATH"))))}


def test_ray_starts_without_waiting_for_its_dashboard_agent(machine):
    started = machine.start(sys.executable, "-c", TASK, environment=with_late("dashboard/agent.py", machine))
    assert "The task gave 7" in started.finish()


def test_a_start_that_times_out_ends_in_one_line_with_a_remedy(machine):
    output = machine.search(environment=with_late("runtime_env/agent/main.py", machine)).finish(1)
    assert output.splitlines()[-1].startswith("error: Ray did not start on this machine")
    assert output.endswith("run the same command again\n")
