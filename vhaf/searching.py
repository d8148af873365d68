"""Runs a search from Python. It gets a process of its own, so a notebook keeps its signals and its memory."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vhaf.errors import InputError, VhafError


def search(
    study: str | Path | None = None,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    models: Sequence[str] | str | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """Start or resume a search, as `vhaf search` does, and return its summary with its `folder`.

    Each of `settings` is a `--set`, as in {"lr": {"log": [1e-5, 1e-4]}, "read.text_column": "body"}.
    """
    listed = models if models is None or isinstance(models, str) else ",".join(models)
    flags = {"data": data, "out": out, "trials": trials, "time": time, "models": listed}
    command = [sys.executable, "-m", "tuning", "search", "--json"]
    command += [f"--{name}={value}" for name, value in flags.items() if value is not None]
    command += [
        f"--set={key}={json.dumps(value, default=str, ensure_ascii=False)}"
        for key, value in (settings or {}).items()
    ]
    command += ["--", str(study)] if study else []
    # The current folder may be the user's, and hold a `tuning` of its own.
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONSAFEPATH": "1", "PYTHONIOENCODING": "utf-8"}
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            command, stdout=printed, stderr=subprocess.PIPE, encoding="utf-8", env=environment
        ) as process,
    ):
        cause = _relay(process, quiet)
        if status := process.wait():
            raise (InputError if status == 2 else VhafError)(
                cause or f"the search ended with status {status}"
            )
        printed.seek(0)
        return json.loads(printed.read().splitlines()[-1])


def _relay(process: "subprocess.Popen[str]", quiet: bool) -> str:
    """Shows its progress, and gives its error or else its last line."""
    error = last = ""
    try:
        for line in process.stderr or ():
            last = line.strip() or last
            error = last.removeprefix("error: ") if line.startswith("error: ") else error
            if not quiet:
                print(line, end="", flush=True)
    except KeyboardInterrupt:
        process.send_signal(signal.SIGTERM)
        process.communicate()
        raise
    return error or last
