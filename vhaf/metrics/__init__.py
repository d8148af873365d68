"""A model's answers against the labels: as it is served, and on the papers' episodes."""
