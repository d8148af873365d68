"""Scores a classifier's answers on labelled rows, with all classes at once."""
