"""`report.html`: what a search found, and why."""
