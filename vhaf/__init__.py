"""Multi-label few-shot aspect detection: data, encoders, models, training, evaluation and prediction."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vhaf.prediction.model import load
    from vhaf.searching import search

__all__ = ["load", "search"]
__version__ = "0.3.0"

# onnxruntime reads this when it is imported. No later call stops it writing a device id and uploading events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # On first use, so that importing the package does not import torch.
    if name == "load":
        from vhaf.prediction.model import load

        return load
    if name == "search":
        from vhaf.searching import search

        return search
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
