"""The search folder, which is the truth about a search."""
