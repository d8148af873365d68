"""`slurm.sh` under a real Slurm of one node, whose one GPU is only declared."""

import shutil
import socket
from contextlib import closing

import pytest

from tests.cluster.isolated import run_isolated
from tests.tuning.launching import Machine, tiny_study
from tests.tuning.records import assert_mirrored

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
GresTypes=gpu
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=50000 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES State=UP
"""
STORY = """
# Within this private network, the node has an address of its own, as Ray expects of a cluster.
ip address add 10.99.0.1/32 dev lo && ip route add default dev lo src 10.99.0.1
unset RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER
slurmctld -D 2>"$FOLDER/slurmctld.log" &
slurmd -D 2>"$FOLDER/slurmd.log" &
trap 'cat "$FOLDER/job.log" || tail "$FOLDER"/slurm*.log' EXIT
await() { for _ in $(seq 150); do eval "$1" && return; sleep 1; done; return 1; }
await 'sinfo | grep -q idle'
job=$(sbatch --parsable -N 1 -o "$FOLDER/job.log" cluster/slurm.sh --out "$OUT" --trials 9999 --time 20s)
await 'grep -qs "Trial 2 at" "$FOLDER/job.log" || ! squeue -h | grep -q .'
scancel --batch --signal=USR1 "$job"
await 'scontrol show job "$job" | grep -q Restarts=1'
await 'scontrol update job="$job" StartTime=now'
await '! squeue -h | grep -q .'
scontrol show job "$job"
"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="Slurm is not installed")
def test_a_requeued_job_resumes_its_search(tmp_path, tiny_bert, shared):
    (tmp_path / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname(), folder=tmp_path))
    (tmp_path / "gres.conf").write_text("Name=gpu File=/dev/full\n")
    store = f"sqlite:///{tmp_path}/mlflow.db"
    with closing(Machine(tmp_path, tiny_study(tiny_bert))) as machine:
        places = {
            "FOLDER": tmp_path,
            "OUT": machine.out,
            "VHAF_STUDY": machine.study,
            "SLURM_CONF": tmp_path / "slurm.conf",
        }
        settings = {name: str(path) for name, path in places.items()}
        output = run_isolated(machine, shared, STORY, MLFLOW_TRACKING_URI=store, **settings)
        assert "JobState=COMPLETED" in output
        assert "So far:" in output
        record = machine.record()
    assert record.search.state == "finished"
    assert_mirrored(record, store)
