"""Runs a study's trials on Ray."""
