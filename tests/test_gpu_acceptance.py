"""How `make gpu` judges and bounds its stages. test_benchmarks.py runs the stages themselves."""

import json
import os
import time

import psutil
import pytest

from benchmarks import gpu_acceptance as acceptance

# It ignores the request to end, and so does its child.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if child := os.fork():
    open(sys.argv[1], "w").write(str(child))
time.sleep(600)
"""


@pytest.fixture
def accept(monkeypatch, capsys):
    """With Python programs as stages. Returns whether it failed, and each stage's outcome."""

    def run(missing=(), trials=(), **programs):
        def commands(scratch, on_cpu):
            (scratch / "search").mkdir(exist_ok=True)
            (scratch / "search/summary.json").write_text(json.dumps({"trials": trials}))
            return {name: ["-S", "-c", programs.get(name, "")] for name in acceptance.SHARES}

        monkeypatch.setattr(acceptance, "commands", commands)
        monkeypatch.setattr(acceptance, "missing_packages", lambda: set(missing))
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr("sys.argv", ["gpu_acceptance.py"])
        with pytest.raises(SystemExit) as ended:
            acceptance.main()
        table = capsys.readouterr().out.split("\n\n")[-1]
        return ended.value.code, dict(line.split()[:2] for line in table.splitlines())

    return run


def test_a_failed_stage_fails_the_whole_and_the_others_still_run(accept):
    passed = dict.fromkeys(acceptance.SHARES, "passed")
    assert accept() == (False, passed)
    assert accept(tests="1 / 0") == (True, passed | {"tests": "failed"})
    assert accept(trials=[{"number": 1, "state": "failed", "error": "x"}]) == (
        True,
        passed | {"search": "failed"},
    )


def test_nothing_runs_without_a_working_gpu(accept):
    assert accept(start="1 / 0") == (True, {"start": "failed"})


def test_only_the_search_needs_ray(accept):
    failed, outcomes = accept(missing=["ray"], search="1 / 0")
    assert (failed, outcomes["sharing"], outcomes["search"]) == (False, "passed", "skipped,")
    assert accept(missing=["ray", "pydantic", "pooch"])[0].endswith("pip install pooch pydantic")


def test_the_installed_project_lacks_nothing():
    assert not acceptance.missing_packages()


def test_a_stage_that_will_not_end_is_ended_in_time_with_its_children(monkeypatch, tmp_path):
    monkeypatch.setattr(acceptance, "_GRACE", 0.2)
    deadline, stage = time.monotonic() + 2, ["-S", "-c", STUBBORN, tmp_path / "child"]
    assert acceptance.run_until(deadline, stage, os.environ) == "out of time"
    assert time.monotonic() < deadline + 2
    child = int((tmp_path / "child").read_text())
    while time.monotonic() < deadline + 10:
        try:
            if psutil.Process(child).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    pytest.fail("the child lives on")
