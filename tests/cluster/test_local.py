import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from mlflow import MlflowClient

from tests.tuning.launching import BIN, ROOT, free_port, wait_until

SCRIPT = ROOT / "cluster" / "local.sh"
PORTS = ("RAY_PORT", "RAY_DASHBOARD_PORT", "MLFLOW_PORT")


@pytest.fixture
def user(tmp_path):
    """A bare environment, so that whatever keeps the cluster private is the script's own doing."""
    (tmp_path / "home").mkdir()
    return {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path / "home"),
        "OMP_NUM_THREADS": "1",
        **{name: str(free_port()) for name in PORTS},
    }


@contextmanager
def local_cluster(state, environment):
    script = psutil.Popen([SCRIPT, state], env=environment, cwd=state.parent)
    try:
        while not (state / "env").exists():  # the script has a deadline of its own
            assert script.poll() is None
            time.sleep(0.2)
        yield script
    finally:
        with suppress(psutil.NoSuchProcess):
            script.terminate()
        script.wait(60)


def in_terminal(command, state, environment):
    done = subprocess.run(
        ["bash", "-c", f'source "$0" && {command}', state / "env"],
        env=environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def listening_addresses(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def job_processes(script):
    """The driver, its supervisor and the workers that run something."""
    found = []
    for process in script.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            title = " ".join(process.cmdline())
            if "tuning/search.py" in title or re.match(
                r"ray::(?!IDLE|DashboardAgent|RuntimeEnvAgent)", title
            ):
                found.append(process)
    return found


def read_summary(state):
    (path,) = state.glob("searches/*/summary.json")
    return json.loads(path.read_text())


def ended_trials(summary):
    """Without their runs, which MLflow may get later, and the test, which the first trial may."""
    ended = (trial for trial in summary["trials"] if trial["state"] in ("finished", "pruned"))
    return [
        {key: value for key, value in trial.items() if not key.startswith(("run_id", "test_"))}
        for trial in ended
    ]


def check_private(script, state, user):
    with pytest.raises(HTTPError, match="401"):
        build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{user['RAY_DASHBOARD_PORT']}/api/jobs/")
    assert (state / "token").stat().st_mode & 0o077 == 0
    addresses = listening_addresses(script.children(recursive=True))
    assert {int(user[name]) for name in PORTS} <= {address.port for address in addresses}
    assert {address.ip for address in addresses} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def check_tracked(summary, state, user):
    client = MlflowClient(f"http://127.0.0.1:{user['MLFLOW_PORT']}")
    runs = {run.info.run_id: run for run in client.search_runs([summary["mlflow"]["experiment_id"]])}
    assert set(runs) == {summary["mlflow"]["run_id"], *(trial["run_id"] for trial in summary["trials"])}
    assert "RUNNING" not in {run.info.status for run in runs.values()}
    for trial in summary["trials"]:
        run = runs[trial["run_id"]]
        assert run.data.metrics["best_val_auc"] == pytest.approx(trial["val_auc"])
        assert run.info.artifact_uri.startswith("mlflow-artifacts:")
        assert list(
            state.glob(f"mlflow/artifacts/*/{trial['run_id']}/artifacts/checkpoints/**/*.safetensors")
        )


@pytest.mark.journey
def test_a_submitted_search_is_tracked_stopped_resumed_and_outlives_the_cluster(tmp_path, user, tiny_bert):
    """One story, because a cluster is slow to start."""
    study = {
        "budget": {"trials": 2},
        "asha": {"episodes_per_step": 4, "max_steps": 2},
        "evaluation": {"val_episodes": 4, "test_episodes": 4},
        "space": {
            "encoder": str(tiny_bert),
            "m": 0,
            "lr": {"log": [1e-5, 1e-3]},
            "model": {"vhaf": {"d3": 16}},
        },
    }
    (tmp_path / "tiny.yaml").write_text(json.dumps(study))
    state = tmp_path / "cluster state"
    settings = {"VHAF_STUDY": str(tmp_path / "tiny.yaml"), "WORKER_CPUS": "1"}

    with local_cluster(state, user | settings) as script:
        log = in_terminal("ray job submit -- python tuning/search.py", state, user)
        assert "2 nodes" in log
        first = read_summary(state)
        assert (first["state"], len(ended_trials(first))) == ("finished", 2)

        # A budget that the job cannot use up before it is stopped.
        endless = "ray job submit --no-wait --submission-id endless -- python tuning/search.py --trials 9999"
        in_terminal(endless, state, user)
        wait_until(lambda: any(trial["episodes"] for trial in read_summary(state)["trials"][2:]), 180)
        check_private(script, state, user)
        job = job_processes(script)
        assert len(job) >= 3
        in_terminal("ray job stop endless", state, user)
        wait_until(lambda: not any(map(is_alive, job)), 30)
        stopped = read_summary(state)
        assert stopped["state"] == "interrupted"
        assert "running" not in {trial["state"] for trial in stopped["trials"]}

        trials = len(stopped["trials"]) + 1
        in_terminal(
            f"ray job submit --working-dir . -- python tuning/search.py --trials {trials}", state, user
        )
        summary = read_summary(state)
        assert (summary["state"], len(ended_trials(summary))) == ("finished", trials)
        assert all(trial in ended_trials(summary) for trial in ended_trials(first) + ended_trials(stopped))
        check_tracked(summary, state, user)

        # A job that is still running must end with the cluster.
        sleeper = f"echo $$ > {tmp_path}/job.pid; exec sleep 600"
        in_terminal(f"ray job submit --no-wait -- sh -c '{sleeper}'", state, user)
        pid = wait_until(lambda: "".join(path.read_text() for path in tmp_path.glob("job.pid")), 60)
        family = [psutil.Process(int(pid)), *script.children(recursive=True)]

    assert [process for process in family if is_alive(process)] == []
    assert read_summary(state) == summary
    assert list(state.glob("searches/*/best/**/*.safetensors"))
    assert list(state.glob("worker/cache/models/*/config.json")), "the encoder travels to the worker"
    assert not (state / "env").exists()
    assert list(Path(user["HOME"]).iterdir()) == []


@pytest.mark.parametrize("name", PORTS)
def test_a_port_in_use_is_refused_by_name(tmp_path, user, name):
    with socket.create_server(("127.0.0.1", int(user[name]))):
        done = subprocess.run([SCRIPT, tmp_path], env=user, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert f"set {name} to" in done.stderr


@pytest.mark.parametrize("port", ["{RAY_PORT}", "five", "70000"])
def test_a_port_that_is_given_twice_or_is_none_is_refused_by_name(tmp_path, user, port):
    settings = user | {"MLFLOW_PORT": port.format(**user)}
    done = subprocess.run([SCRIPT, tmp_path], env=settings, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert done.stderr.endswith("set MLFLOW_PORT to a free one\n")
    assert "Traceback" not in done.stderr


def test_a_state_folder_in_use_is_refused_and_left_alone(tmp_path, user):
    (tmp_path / "pid").write_text(str(os.getpid()))
    (tmp_path / "env").touch()
    done = subprocess.run([SCRIPT, tmp_path], env=user, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert f"in use by process {os.getpid()}" in done.stderr
    assert (tmp_path / "env").exists()
