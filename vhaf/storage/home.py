"""Where state lives on this machine."""

import os
from pathlib import Path


def vhaf_home() -> Path:
    return Path(os.environ.get("VHAF_HOME") or "~/.vhaf").expanduser().resolve()
