"""A model at work: behind MLflow's scoring server, and over many files on Ray Data."""
