"""`make gpu`: whether the product works on this machine's GPU, and how well it fills it.

    python benchmarks/gpu_acceptance.py [--cpu] [--minutes M] [--stages NAME …]

It downloads nothing. A stage is ended when its share of the time, and what earlier ones left, has passed.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARES = {"start": 4, "tests": 5, "sharing": 5, "search": 6}  # of the time; a first import can take a minute
_GRACE = 3  # seconds that a stage has to end its own processes
_FOR_SEARCH = {"mlflow", "openpyxl", "optuna", "plotly", "ray", "ruamel-yaml", "starlette", "uvicorn"}


def missing_packages() -> set[str]:
    """Versions are not compared: a GPU machine often comes with a PyTorch of its own."""

    def name_in(requirement: str) -> str:
        return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0].lower())

    needed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    installed = {name_in(each.name or "") for each in distributions()}
    return {"pytest", "pytest-xdist", *map(name_in, needed)} - installed


def commands(scratch: Path, *, on_cpu: bool) -> dict[str, list[str]]:
    encoder, cpu = str(scratch / "encoder"), ["--cpu"] * on_cpu
    # The other test files import packages that a bare machine lacks.
    tests = [
        path for path in sorted(ROOT.glob("tests/vhaf/**/test_*.py")) if b"mark.gpu" in path.read_bytes()
    ]
    # A rehearsal collects them all, and runs those that take either device.
    chosen = ["-k", "test_devices and cpu"] if on_cpu else ["-m", "gpu"]
    processes = min(6, max(1, (os.cpu_count() or 1) // 2))
    pytest = f"-m pytest -q --numprocesses {processes}".split()
    # Short trials, enough of them to share a card, which are stopped, tested and shipped as in any search.
    search = f"-m tuning search own --trials {2 if on_cpu else 8} --out".split()
    settings = [f"encoder={encoder}", "gpu_encoders=[]", "folds=1", "min_steps=1", "max_steps=3"]
    settings += [f"gpus_per_trial={0 if on_cpu else 'fit'}", f"episodes_per_step={1 if on_cpu else 10}"]
    return {
        "start": ["benchmarks/gpu_start.py", encoder, *cpu],
        "tests": [*pytest, *chosen, *map(str, tests)],
        "sharing": ["benchmarks/card_sharing.py", "--encoder", encoder, *cpu],
        "search": [*search, str(scratch / "search"), *(f"--set={setting}" for setting in settings)],
    }


def run_until(deadline: float, arguments: Sequence[str], environment: Mapping[str, str]) -> str:
    """Runs Python, and says how it went. Nothing of its process group is left."""
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=ROOT, env=environment, process_group=0, stdin=subprocess.DEVNULL
    )
    try:
        return "failed" if process.wait(deadline - _GRACE - time.monotonic()) else "passed"
    except subprocess.TimeoutExpired:
        return "out of time"
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def trial_errors(search: Path) -> list[str]:
    """A search ends well if only some of its trials fail."""
    trials = json.loads((search / "summary.json").read_bytes())["trials"]
    return [
        f"trial {trial['number']}: {trial['error']}"
        for trial in trials
        if trial["state"] in ("failed", "diverged")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cpu", action="store_true", help="rehearse the stages without a GPU")
    parser.add_argument("--minutes", type=float, default=7.75, help="for all stages together")
    parser.add_argument("--stages", nargs="+", choices=list(SHARES)[1:], default=list(SHARES)[1:])
    options, started, missing = parser.parse_args(), time.monotonic(), missing_packages()
    if needed := sorted(missing - _FOR_SEARCH):
        sys.exit(f"{sys.executable} lacks packages. Install them with: pip install {' '.join(needed)}")
    stages = [
        name for name in SHARES if name in ("start", *options.stages) and not (name == "search" and missing)
    ]
    share_seconds = 60 * options.minutes / sum(SHARES[name] for name in stages)
    deadline, outcomes = started, {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="vhaf-gpu-") as scratch:
        # The user's own cluster, MLflow and searches stay out of it.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "VHAF_"))
        } | {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", "RAY_ADDRESS": "local", "VHAF_HOME": scratch}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        for name in stages:
            print(f"\n== {name}", flush=True)
            begun, deadline = time.monotonic(), deadline + SHARES[name] * share_seconds
            outcome = run_until(deadline, commands(Path(scratch), on_cpu=options.cpu)[name], environment)
            if (name, outcome) == ("search", "passed") and (errors := trial_errors(Path(scratch, "search"))):
                print(*errors, sep="\n")
                outcome = "failed"
            outcomes[name] = outcome, time.monotonic() - begun
            if name == "start" and outcome != "passed":
                break
    print()
    for name, (outcome, seconds) in outcomes.items():
        print(f"{name:10}{outcome:12}{seconds:5.0f} s")
    if missing and "search" in options.stages:
        print(f"{'search':10}skipped, for lack of {', '.join(sorted(missing))}")
    sys.exit(any(outcome != "passed" for outcome, _ in outcomes.values()))


if __name__ == "__main__":
    main()
