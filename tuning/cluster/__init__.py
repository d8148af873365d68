"""The Ray cluster between driver and workers: its nodes, and how work and files reach them."""
