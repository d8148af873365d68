"""A model at work: behind HTTP, and over many files on Ray Data."""
