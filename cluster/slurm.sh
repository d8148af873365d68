#!/usr/bin/env bash
# One search on a Slurm allocation. From the project's root, on a disk that all nodes see:
#
#   MLFLOW_TRACKING_URI=http://… sbatch cluster/slurm.sh [ARGUMENTS OF THE SEARCH]
#
#SBATCH --job-name=vhaf
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=48G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

fail() {
    echo "slurm.sh: $1" >&2
    exit "${2:-1}"
}

cd "${SLURM_SUBMIT_DIR:?start this with sbatch}" # a job without --working-dir starts where the head did
[[ -f tuning/search.py ]] || fail "run sbatch in the project's root" 2
[[ -n ${MLFLOW_TRACKING_URI:-} ]] || fail "set MLFLOW_TRACKING_URI to an MLflow server" 2
export MLFLOW_TRACKING_URI
export VHAF_STUDY=${VHAF_STUDY:-fewasp}
export VHAF_STORAGE=${VHAF_STORAGE:-$HOME/.vhaf/searches}

if ! command -v vhaf >/dev/null; then
    [[ -x .venv/bin/vhaf ]] || { python3 -m venv .venv && .venv/bin/pip install -c constraints.txt -e .; }
    PATH=$PWD/.venv/bin:$PATH
fi

# Other users reach these nodes. srun hands the token on in the environment, where they cannot read it.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=none MLFLOW_DISABLE_TELEMETRY=true
unset RAY_ADDRESS

# Jobs may share a node, so each has its own folder and ports. Port 0 is any free port.
export RAY_TMPDIR=/tmp/vhaf-ray.$SLURM_JOB_ID
port=$((20000 + SLURM_JOB_ID % 4000 * 3))
# Ray listens on one address, and the host's name may stand for another.
head=$(python -c 'import ray; print(ray.util.get_node_ip_address())'):$port
export RAY_API_SERVER_ADDRESS=http://127.0.0.1:$((port + 1))
node=(--block --object-store-memory=2000000000 --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0)

# Slurm ends the rest. `ray stop` would also end the user's other jobs on these nodes.
trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
# Shortly before the time limit. The next run resumes the search.
trap 'scontrol requeue "$SLURM_JOB_ID"; exit 1' USR1

ray start --head "${node[@]}" --num-cpus=0 --num-gpus=0 --port="$port" \
    --dashboard-host=127.0.0.1 --dashboard-port=$((port + 1)) --ray-client-server-port=$((port + 2)) &
head_process=$!
deadline=$((SECONDS + 600))
until ray job list >/dev/null 2>&1; do
    kill -0 "$head_process" 2>/dev/null || fail "the Ray head has stopped"
    ((SECONDS < deadline)) || fail "the Ray head has not started"
    sleep 2
done

# Ray would take the whole node's memory for its own, which is right only for --mem=0. The object store, the
# head and the driver need their part of the job's.
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_PER_TASK))}
((megabytes == 0)) || node+=(--memory=$(((megabytes > 7168 ? megabytes - 6144 : 1024) * 2 ** 20)))

# A worker on every node, this one too. Each finds its GPUs in CUDA_VISIBLE_DEVICES.
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    ray start "${node[@]}" --address="$head" --num-cpus="$SLURM_CPUS_PER_TASK" --temp-dir="$RAY_TMPDIR/worker" &

# The search plans with the nodes that it finds at its start.
timeout 600 python -c '
import sys, time, ray

ray.init(sys.argv[1])
while sum(node["Alive"] for node in ray.nodes()) <= int(sys.argv[2]):
    time.sleep(2)' "$head" "$SLURM_JOB_NUM_NODES" || fail "not every node has joined Ray"

ray job submit -- python tuning/search.py "$@" &
wait $! # unlike a foreground command, this lets the traps run
