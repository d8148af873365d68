"""The studies that are installed with the package."""
