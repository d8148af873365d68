"""Multi-label few-shot aspect detection: data, encoders, models, training, evaluation and prediction."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vhaf.estimator import AspectClassifier
    from vhaf.prediction.model import load
    from vhaf.searching import search

__all__ = ["AspectClassifier", "load", "search"]
__version__ = "0.3.0"
_MODULES = {"AspectClassifier": "vhaf.estimator", "load": "vhaf.prediction.model", "search": "vhaf.searching"}

# onnxruntime reads this when it is imported. No later call stops it writing a device id and uploading events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # On first use, so that importing the package does not import torch.
    if name in _MODULES:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
