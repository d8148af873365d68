"""The Slurm script's own logic, with stand-ins for Slurm and Ray."""

import os
import re
import signal
import subprocess
import time

import pytest

from tests.cluster.recipes import CLUSTER, ROOT

STAND_INS = {
    "vhaf": "",
    "python": 'case "$2" in *secrets*) echo secret ;; *) echo first ;; esac',
    "scontrol": 'echo "scontrol $*" >>"$LOG"',
    "srun": 'while [ "$1" != ray ]; do shift; done; exec "$@"',
    "ray": """
        settings="$RAY_AUTH_MODE=$RAY_AUTH_TOKEN $VHAF_STUDY $VHAF_STORAGE $MLFLOW_TRACKING_URI"
        echo "ray $* | $PWD $settings" >>"$LOG"
        case "$1 $2" in
            "start --head") eval "${HEAD:-exec sleep 60}" ;;
            start*) exec sleep 60 ;;
            "job list") [ -z "$HEAD" ] ;;
            "job submit") until grep -q -e --address "$LOG"; do sleep 0.1; done; eval "$JOB" ;;
        esac""",
}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def sbatch(tmp_path, log):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "HOME": "/users/me",
        "LOG": str(log),
        "MLFLOW_TRACKING_URI": "http://mlflow",
        "SLURM_SUBMIT_DIR": str(ROOT),
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NUM_NODES": "2",
        "SLURM_CPUS_PER_TASK": "8",
    }

    def start(*arguments, **variables):
        command = [CLUSTER / "slurm.sh", *arguments]
        return subprocess.Popen(command, env=environment | variables, cwd=tmp_path, stderr=subprocess.PIPE)

    return start


def outcome(job):
    """Returns only when the nodes are gone too, since they hold the pipe."""
    errors = job.communicate(timeout=30)[1].decode()
    return job.returncode, errors


def test_everything_starts_in_the_project_with_a_token_and_the_settings(sbatch, log):
    assert outcome(sbatch("--trials", "3")) == (0, "")
    commands, settings = zip(*(line.split(" | ") for line in log.read_text().splitlines()), strict=True)
    assert set(settings) == {f"{ROOT} token=secret fewasp /users/me/.vhaf/searches http://mlflow"}
    assert "ray job submit -- python tuning/search.py --trials 3" in commands
    (head,) = (command for command in commands if "--head" in command)
    assert {"--dashboard-host=127.0.0.1", "--port=20021"} <= set(head.split())
    assert any("--address=first:20021" in command for command in commands)
    assert "secret" not in " ".join(commands), "other users can read arguments"


@pytest.mark.parametrize(
    ("granted", "gigabytes"),
    [
        ({"SLURM_MEM_PER_NODE": "49152"}, [42]),
        ({"SLURM_MEM_PER_CPU": "2048"}, [10]),
        ({"SLURM_MEM_PER_NODE": "4096"}, [1]),
        ({"SLURM_MEM_PER_NODE": "0"}, []),
    ],
)
def test_a_worker_has_the_memory_of_the_job_and_not_of_the_node(sbatch, log, granted, gigabytes):
    assert outcome(sbatch(**granted)) == (0, "")
    (worker,) = (line for line in log.read_text().splitlines() if "--address" in line)
    assert [int(size) / 2**30 for size in re.findall(r" --memory=(\d+)", worker)] == gigabytes


def test_a_failed_search_fails_the_job_without_a_requeue(sbatch, log):
    assert outcome(sbatch(JOB="exit 1"))[0] == 1
    assert "scontrol" not in log.read_text()


def test_the_job_requeues_itself_before_the_time_limit(sbatch, log):
    job = sbatch(JOB="exec sleep 60")
    while "job submit" not in log.read_text():
        assert job.poll() is None
        time.sleep(0.05)
    job.send_signal(signal.SIGUSR1)
    assert outcome(job)[0] != 0
    assert "scontrol requeue 7" in log.read_text()
    directives = (CLUSTER / "slurm.sh").read_text()
    assert "#SBATCH --requeue" in directives
    assert "#SBATCH --signal=B:USR1@" in directives


@pytest.mark.parametrize(
    ("variables", "status", "message"),
    [
        ({"MLFLOW_TRACKING_URI": ""}, 2, "set MLFLOW_TRACKING_URI"),
        ({"SLURM_SUBMIT_DIR": str(CLUSTER)}, 2, "in the project's root"),
        ({"HEAD": "exit 1"}, 1, "the Ray head has stopped"),
    ],
)
def test_a_bad_start_is_named(sbatch, variables, status, message):
    found, errors = outcome(sbatch(**variables))
    assert found == status
    assert message in errors
