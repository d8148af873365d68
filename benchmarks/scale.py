"""What the driver costs per result, with the real Ray Tune, record and mirror, and an instant trial.

python benchmarks/scale.py [--trials 100 1000] [--set KEY=VALUE]… [--json]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

_SETTINGS = ("m=0", "max_steps=9", "reduction=3", "cpus_per_trial=1", "concurrent_trials=2")


def _launch(folder: Path, trials: int, settings: list[str], report: Path) -> None:
    """One launch, timed from the opening of the record until MLflow has all of it."""
    from stand_in_trials import search_with_stand_ins

    from tuning.driver import lifecycle
    from tuning.record.folder import Folder
    from tuning.record.record import Record

    started: list[float] = []

    def open_and_start_clocks(*arguments: Any, original: Any = lifecycle.opened) -> Any:
        started.extend((time.time(), time.process_time()))
        return original(*arguments)

    arguments = ["quick", f"--trials={trials}", f"--out={folder}"]
    with patch.object(lifecycle, "opened", open_and_start_clocks):
        search_with_stand_ins([*arguments, *(f"--set={setting}" for setting in (*_SETTINGS, *settings))])
    wall, cpu = time.time() - started[0], time.process_time() - started[1]
    record = Record.open(Folder.at(folder))
    if len(record.links.trial_runs) != trials:
        raise SystemExit(f"MLflow has {len(record.links.trial_runs)} of {trials} trials")
    figures = {
        "results": sum(len(trial.steps) for trial in record.trials),
        "seconds": wall,
        "driver_cpu_seconds": cpu,
        "driver_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "seconds_to_last_trial": record.trials[-1].steps[0].at / 1000 - started[0],
    }
    report.write_text(json.dumps(figures))


def _measure(trials: int, settings: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="vhaf-scale-") as scratch:
        environment = os.environ | {"VHAF_HOME": scratch, "RAY_ADDRESS": "local", "MLFLOW_TRACKING_URI": ""}
        report = Path(scratch, "report.json")

        def launch(count: int) -> dict[str, float]:
            command = [__file__, "--launch", f"{scratch}/search", str(count), str(report)]
            command += [f"--set={setting}" for setting in settings]
            subprocess.run([sys.executable, *command], env=environment, stdout=subprocess.DEVNULL, check=True)
            return json.loads(report.read_text())

        figures, resumed = launch(trials), launch(trials + 1)
    del figures["seconds_to_last_trial"]
    return {
        "trials": trials,
        **figures,
        "results_per_second": figures["results"] / figures["seconds"],
        "driver_cpu_ms_per_result": 1000 * figures["driver_cpu_seconds"] / figures["results"],
        "wall_ms_per_result": 1000 * figures["seconds"] / figures["results"],
        "seconds_to_resume": resumed["seconds_to_last_trial"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--set", action="append", default=[], help="as for vhaf search")
    parser.add_argument("--json", action="store_true", help="the last size's figures are at the top level")
    parser.add_argument("--launch", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.launch:
        folder, trials, report = options.launch
        _launch(Path(folder), int(trials), options.set, Path(report))
        return
    rows = [_measure(trials, options.set) for trials in options.trials]
    if options.json:
        print(json.dumps(rows[-1] | {"sizes": rows}))
        return
    for name, first in rows[0].items():
        cells = "".join(f"{row[name]:10,.1f}" for row in rows)
        print(f"{name:26}{cells}{rows[-1][name] / first:8.1f}×")


if __name__ == "__main__":
    main()
