"""The hyperparameter search, its record, MLflow and the command line. Nothing here is public API."""
