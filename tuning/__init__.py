"""The hyperparameter search, its record, MLflow and the command line. Nothing here is public API."""

import os

# Here, because `vhaf.load` of a registered model reaches MLflow without the command line.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
