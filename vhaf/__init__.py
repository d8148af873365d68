"""Multi-label few-shot aspect detection: data, encoders, models, training and evaluation."""

__version__ = "0.1.0"
