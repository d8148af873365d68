"""A search on the user's own classes, beside no training and its peers. Run it as a module."""
