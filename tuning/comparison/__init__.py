"""A fixed grid of methods, data sets, episode shapes and seeds, and its table."""
