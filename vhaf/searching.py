"""Searches and trains from Python, in another process, so that a notebook keeps its signals and memory."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vhaf.data.options import ReadOptions
from vhaf.errors import InputError, VhafError


def search(
    study: str | Path | None = None,
    *,
    data: Any = None,
    out: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    models: Sequence[str] | str | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """Start or resume a search, as `vhaf search` does, and return its summary with its `folder`.

    `data` is what `--data` takes, or a data frame.
    Each of `settings` is a `--set`, as in {"lr": {"log": [1e-5, 1e-4]}, "read.text_column": "body"}.
    """
    listed = models if models is None or isinstance(models, str) else ",".join(models)
    flags = {"out": out, "trials": trials, "time": time, "models": listed}
    return run_command(["search"], study, data, flags, settings or {}, quiet)


def run_command(
    words: Sequence[str],
    study: str | Path | None,
    data: Any,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any],
    quiet: bool,
) -> dict[str, Any]:
    """What it prints with --json."""
    command = [sys.executable, "-m", "tuning", *words, "--json"]
    command += [
        f"--set={key}={json.dumps(value, default=_plain, ensure_ascii=False)}"
        for key, value in settings.items()
    ]
    with flags_as_settings(), _source(data) as source:
        given = {"data": source, **flags}
        command += [f"--{name}={value}" for name, value in given.items() if value is not None]
        return _run([*command, *(["--", str(study)] if study else [])], quiet)


def _plain(value: Any) -> Any:
    """A grid of parameters is often made by NumPy."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


@contextmanager
def _source(data: Any) -> Iterator[object]:
    if data is None or isinstance(data, str | os.PathLike):
        yield data
    else:
        from vhaf.data.frames import as_file

        with as_file(data) as path:
            yield path


@contextmanager
def flags_as_settings() -> Iterator[None]:
    """A question about the data offers flags, and then also says how a program gives them."""
    try:
        yield
    except InputError as error:
        for flag in re.findall(r"--([a-z-]+)", str(error)):
            if field := ReadOptions.model_fields.get(name := flag.replace("-", "_")):
                value = "True" if field.annotation is bool else "…"
                raise InputError(f'{error}. In Python, --{flag} is settings={{"{name}": {value}}}') from None
        raise


def _run(command: Sequence[str], quiet: bool) -> dict[str, Any]:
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
                cause or f"the command ended with status {status}"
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
