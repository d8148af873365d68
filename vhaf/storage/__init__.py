"""What is kept on a disk: checkpoints, model folders, fingerprints and locks."""
