"""Text → token states."""
