"""Whether this machine has a GPU at all, without the seconds that importing PyTorch takes."""

import os
from pathlib import Path

DEVICE = Path("/dev/nvidiactl")


def has_card() -> bool:
    return DEVICE.exists() and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
