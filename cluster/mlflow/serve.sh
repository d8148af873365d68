#!/bin/sh
# The MLflow server of every recipe. Clients upload through it, so only it needs the artifacts' credentials.
# Settings come from the environment, because other users can read arguments.
set -eu
: "${MLFLOW_BACKEND_STORE_URI:?give a database, such as postgresql+psycopg2://mlflow@postgres/mlflow}"
: "${MLFLOW_ARTIFACTS_DESTINATION:?give an absolute path or a bucket}"

export MLFLOW_DISABLE_TELEMETRY=true
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false # saves ten processes

# A browser's POSTs get 403 unless the page's own address is listed, even on the server that it came from.
if [ -z "${MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:-}" ]; then
    names=${MLFLOW_SERVER_ALLOWED_HOSTS:-${MLFLOW_ADDRESS:-${MLFLOW_HOST:-127.0.0.1}}:${MLFLOW_PORT:-5000}}
    # Not those with a wildcard in the host's name, which would let strangers' pages in.
    MLFLOW_SERVER_CORS_ALLOWED_ORIGINS=$(echo "$names" | tr -d ' ' | tr , '\n' |
        sed -n 's|^[^*][^*]*\(:\*\)\{0,1\}$|http://&,https://&|p' | paste -s -d , -)
    export MLFLOW_SERVER_CORS_ALLOWED_ORIGINS
fi

exec mlflow server --serve-artifacts \
    --host "${MLFLOW_HOST:-127.0.0.1}" --port "${MLFLOW_PORT:-5000}" --workers "${MLFLOW_WORKERS:-2}"
