"""Files → one Arrow corpus per split → episodes."""
