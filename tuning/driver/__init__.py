"""What runs in the one process that leads a search."""
