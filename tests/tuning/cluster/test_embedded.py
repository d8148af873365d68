import pytest

# Python runs this first in each process. Ray's agents then start as slowly as on a very busy machine.
SLOW_AGENTS = """
import sys, time

if any(word.endswith("dashboard/agent.py") for word in sys.orig_argv[:3]):
    time.sleep(60)"""


@pytest.mark.long
def test_a_start_that_times_out_ends_in_one_line_with_a_remedy(machine):
    (machine.cwd / "sitecustomize.py").write_text(SLOW_AGENTS)
    path = ":".join(filter(None, (str(machine.cwd), machine.environment.get("PYTHONPATH"))))
    last = machine.search(environment={"PYTHONPATH": path}).finish(1).splitlines()[-1]
    assert last.startswith("error: Ray did not start on this machine")
    assert last.endswith("run the same command again")
