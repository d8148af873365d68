"""MLflow as a mirror of the search folder."""
