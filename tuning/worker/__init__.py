"""What runs in Ray's workers: all model work."""
