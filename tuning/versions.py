"""The versions of the code and its libraries."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import vhaf

LIBRARIES = ("torch", "transformers", "ray", "optuna", "mlflow", "pyarrow", "numpy")
PROJECT_ROOT = Path(vhaf.__file__).parent.parent


def versions() -> dict[str, str]:
    found = {"vhaf": vhaf.__version__, "python": platform.python_version()}
    if (PROJECT_ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
        if commit := subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True).stdout.strip():
            found["commit"] = commit
    return found | {name: version(name) for name in LIBRARIES}
