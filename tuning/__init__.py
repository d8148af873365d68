"""The hyperparameter search, its record, MLflow and the command line. Nothing here is public API."""

import os

# Here, because `vhaf.load` of a registered model reaches MLflow without the command line.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
# After a lost link, a driver waits on a dead connection until its next ping: by default, five minutes.
# Ray's servers refuse more than one ping a minute.
os.environ.setdefault("RAY_grpc_client_keepalive_time_ms", "65000")
