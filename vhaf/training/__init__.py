"""One trainer, whose batches are episodes or rows."""
