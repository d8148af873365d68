"""A study: what to search, on which data, with what budget."""
