"""From a trial to the MLflow Model Registry, and back."""
