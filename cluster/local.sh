#!/usr/bin/env bash
# A Ray head, a Ray worker and an MLflow server on this machine's loopback, until Ctrl-C.
#
#   cluster/local.sh [STATE_FOLDER]
#
# Optional: RAY_PORT, RAY_DASHBOARD_PORT, MLFLOW_PORT, WORKER_CPUS, VHAF_STUDY, VHAF_STORAGE,
# MLFLOW_BACKEND_STORE_URI. See docs/how-to/cluster.md.
set -euo pipefail

fail() {
    echo "local.sh: $1" >&2
    exit "${2:-1}"
}

[[ $# -le 1 && ${1:-} != -* ]] || fail "usage: cluster/local.sh [STATE_FOLDER]" 2
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
state=${1:-$root/cluster/state}
mkdir -p "$state"
state=$(cd "$state" && pwd)
cd "$root" # a job without --working-dir starts where the head did

if ! command -v vhaf >/dev/null; then
    [[ -x .venv/bin/vhaf ]] || { python3 -m venv .venv && .venv/bin/pip install -c constraints.txt -e .; }
    PATH=$root/.venv/bin:$PATH
fi

if [[ -f $state/pid ]] && kill -0 "$(<"$state/pid")" 2>/dev/null; then
    fail "$state is in use by process $(<"$state/pid"); stop it, or give another folder" 2
fi
: "${RAY_PORT:=6379}" "${RAY_DASHBOARD_PORT:=8265}" "${MLFLOW_PORT:=5000}"
# Ray Client can neither be turned off nor take port 0. Its port is drawn while the others are held, to be none of them.
client_port=$(python - "RAY_PORT=$RAY_PORT" "RAY_DASHBOARD_PORT=$RAY_DASHBOARD_PORT" "MLFLOW_PORT=$MLFLOW_PORT" <<'PYTHON'
import socket, sys

held = []
for setting in sys.argv[1:]:
    name, port = setting.split("=", 1)
    try:
        held.append(socket.create_server(("127.0.0.1", int(port))))
    except (OSError, OverflowError, ValueError):
        sys.exit(f"local.sh: cannot listen on port {port}; set {name} to a free one")
print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])
PYTHON
) || exit 2

started=()
scratch=$(mktemp -d /tmp/vhaf-ray.XXXXXX) # short, because the path of a socket is limited to 107 bytes

# By descent, since jobs and workers leave their process group. `ray stop` would end other clusters too.
finish() {
    trap '' INT TERM HUP
    rm -f "$state/env"
    disown -a # or bash reports each one that is killed
    python - ${started[@]+"${started[@]}"} <<'PYTHON'
import os, sys, contextlib, psutil

tops = [process for process in psutil.Process(os.getppid()).children() if str(process.pid) in sys.argv]
family = list(tops)
for top in tops:
    with contextlib.suppress(psutil.NoSuchProcess):
        family += top.children(recursive=True)
for end in (psutil.Process.terminate, psutil.Process.kill):
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            end(process)
    family = psutil.wait_procs(family, timeout=5)[1]
PYTHON
    for group in ${started[@]+"${started[@]}"}; do
        kill -KILL -- "-$group" 2>/dev/null || true # the orphans of one that crashed
    done
    rm -rf "$state"/logs/{head,worker}
    mv "$scratch/ray/session_latest/logs" "$state/logs/head" 2>/dev/null || true
    mv "$scratch/worker/session_latest/logs" "$state/logs/worker" 2>/dev/null || true
    rm -rf "$scratch" "$state/pid"
}
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
echo $$ >"$state/pid"
rm -f "$state/env"
mkdir -p "$state"/{home,logs,mlflow}

# A home of its own, but with the user's downloaded models and keys to buckets.
export HF_HOME=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}
export AWS_CONFIG_FILE=${AWS_CONFIG_FILE:-$HOME/.aws/config}
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}
export HOME=$state/home
# Without this file the head asks three cloud metadata services where it runs.
echo 'provider: {type: local}' >"$HOME/ray_bootstrap_config.yaml"
# Ray reports even that statistics are off, unless it has no URL to report to.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=none
export MLFLOW_DISABLE_TELEMETRY=true HF_HUB_DISABLE_TELEMETRY=1
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 # on every system, this makes 127.0.0.1 the node's address
export RAY_worker_niceness=0 # at Ray's 15, any other program would starve the trials
export PYTHONUNBUFFERED=1 # `await` reads the logs
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0 # no other node could take over
export RAY_TMPDIR=$scratch no_proxy=127.0.0.1,${no_proxy:-${NO_PROXY:-localhost}}
unset RAY_ADDRESS RAY_AUTH_TOKEN

[[ -s $state/token ]] || (umask 077 && python -c 'import secrets; print(secrets.token_hex(32))' >"$state/token")
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN_PATH=$state/token
export RAY_API_SERVER_ADDRESS=http://127.0.0.1:$RAY_DASHBOARD_PORT
export VHAF_STUDY=${VHAF_STUDY:-quick}
export VHAF_STORAGE=${VHAF_STORAGE:-$state/searches}
export MLFLOW_TRACKING_URI=http://127.0.0.1:$MLFLOW_PORT
export MLFLOW_ARTIFACTS_DESTINATION=$state/mlflow/artifacts # known to drivers too, which link checkpoints into it

names=()
start() {
    set -m # a process group of its own, so that Ctrl-C reaches only this script
    "${@:2}" </dev/null >"$state/logs/$1.log" 2>&1 &
    set +m
    started+=($!)
    names+=("$1")
}

check() {
    for index in "${!started[@]}"; do
        kill -0 "${started[index]}" 2>/dev/null ||
            fail "${names[index]} has stopped; its log is $state/logs/${names[index]}.log:
$(tail -n 5 "$state/logs/${names[index]}.log")"
    done
}

await() {
    local deadline=$((SECONDS + 180))
    until grep -qs "$2" "$state/logs/$1.log"; do
        check
        ((SECONDS < deadline)) || fail "$1 has not started; see $state/logs/$1.log"
        sleep 0.3
    done
}

rm -f "$state"/logs/{mlflow,head,worker}.log
MLFLOW_HOST=127.0.0.1 MLFLOW_PORT=$MLFLOW_PORT MLFLOW_WORKERS=1 \
    MLFLOW_BACKEND_STORE_URI=${MLFLOW_BACKEND_STORE_URI:-sqlite:///$state/mlflow/mlflow.db} \
    start mlflow cluster/mlflow/serve.sh

# Port 0 is any free port. The head has no CPUs to give, as in the other recipes.
node=(--block --object-store-memory=500000000 --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0)
VHAF_HOME=$state/head start head ray start --head "${node[@]}" --num-cpus=0 --num-gpus=0 \
    --port="$RAY_PORT" --dashboard-host=127.0.0.1 --dashboard-port="$RAY_DASHBOARD_PORT" \
    --ray-client-server-port="$client_port"
await head 'Ray runtime started'

# `ray start` has no option for a second node on loopback: it either declines or takes the outside address.
on_loopback='
from ray._private import ray_constants, services
from ray.scripts.scripts import main

ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()'
# In the head's folder, it would unpack a job's --working-dir over the copy in which the driver runs.
VHAF_HOME=$state/worker start worker python -c "$on_loopback" start "${node[@]}" --temp-dir="$scratch/worker" \
    --address="127.0.0.1:$RAY_PORT" ${WORKER_CPUS:+"--num-cpus=$WORKER_CPUS"}
await worker 'Ray runtime started'
await mlflow 'Uvicorn running'

{
    printf 'export PATH=%q:%s\n' "$(dirname "$(command -v vhaf)")" "\$PATH"
    echo 'unset RAY_AUTH_TOKEN'
    for name in RAY_API_SERVER_ADDRESS RAY_AUTH_MODE RAY_AUTH_TOKEN_PATH MLFLOW_TRACKING_URI VHAF_STORAGE; do
        printf 'export %s=%q\n' "$name" "${!name}"
    done
} >"$state/env.partial"
mv "$state/env.partial" "$state/env" # scripts can wait for it

cat <<TEXT
Ray:     $RAY_API_SERVER_ADDRESS
MLflow:  $MLFLOW_TRACKING_URI
Ready. Ctrl-C stops everything. In another terminal:

    source $(printf %q "$state/env")
    ray job submit -- python tuning/search.py
TEXT
while check; do sleep 1; done
