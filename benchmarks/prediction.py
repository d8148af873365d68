"""`vhaf predict --json` beside SetFit's `predict`, each in fresh processes, with one encoder and 50 classes.

    python benchmarks/prediction.py MODEL FILE [--sentences 4000 40000] [--json]

FILE is labelled. A model that knows no classes gets five examples of each of 50; where FILE has fewer
classes, they come again with other examples. SetFit needs the extra `peers`, and is left out without it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from vhaf.data.readers import read_labelled
from vhaf.data.rows import Rows
from vhaf.prediction.manifest import locate, read_manifest

CLASSES, SHOTS = 50, 5
_STARTS = 3

# Contrastive training would not change its speed, so only the head is fitted.
_SETFIT_SAVE = """
import json, sys
from setfit import SetFitModel
model = SetFitModel.from_pretrained(sys.argv[1], multi_target_strategy="one-vs-rest", device="cpu")
model.fit(*json.load(sys.stdin), num_epochs=1)
model.save_pretrained(sys.argv[2])
"""
_SETFIT_PREDICT = """
import sys
from setfit import SetFitModel
model = SetFitModel.from_pretrained(sys.argv[1], device="cpu")
for row in model.predict(open(sys.argv[2], encoding="utf-8").read().splitlines(), as_numpy=True):
    print(row.tolist(), flush=True)
"""


class Run(NamedTuple):
    first: float  # seconds from the start of the process
    last: float
    peak_mb: float
    lines: list[bytes]


def run(command: list[Any], source: Path) -> Run:
    started, lines, times = time.perf_counter(), list[bytes](), list[float]()
    with subprocess.Popen([sys.executable, *command, source], stdout=subprocess.PIPE) as process:
        for line in process.stdout or ():
            lines.append(line)
            times.append(time.perf_counter() - started)
        _, status, usage = os.wait4(process.pid, 0)
    if status or len(lines) != source.read_bytes().count(b"\n"):
        sys.exit(f"{command[:3]} gave {len(lines):,} rows, and status {os.waitstatus_to_exitcode(status)}")
    return Run(
        times[0], times[-1], usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), lines
    )


def divided(path: Path, own: list[str]) -> tuple[Rows, Rows]:
    """The examples, and the other rows."""
    labelled = read_labelled(path)
    labelled = [labelled[at] for at in np.random.default_rng(0).permutation(len(labelled))]
    rows = Rows.of(labelled, own or sorted({name for _, names in labelled for name in names}))
    places = [divmod(at, len(rows.classes)) for at in range(len(own) or CLASSES)]
    names = [rows.classes[column] + f" {turn + 1}" * bool(turn) for turn, column in places]
    rows = Rows(names, rows.texts, rows.labels_RN[:, [column for _, column in places]])
    shown = [
        np.flatnonzero(rows.labels_RN[:, at])[turn * SHOTS :][:SHOTS] for at, (turn, _) in enumerate(places)
    ]
    is_shown_R = np.isin(np.arange(len(rows)), np.concatenate(shown))
    return rows.where(is_shown_R), rows.where(~is_shown_R)


def write_input(path: Path, texts: list[str], count: int) -> Path:
    """A sentence that comes again is numbered, so that no cache can hide time or memory behind it."""
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            print(*text.split(), *filter(None, [number // len(texts)]), file=file)
    return path


def macro_f1(found: Run, rows: Rows) -> float:
    labels = [json.loads(line)["labels"] for line in found.lines[: len(rows)]]
    chosen = [[name in own for name in rows.classes] for own in labels]
    return 100 * f1_score(rows.labels_RN[: len(chosen)], chosen, average="macro", zero_division=0)


def timed(command: list[Any], one: Path, many: Path) -> tuple[dict[str, float], Run]:
    first, whole = median(run(command, one).first for _ in range(_STARTS)), run(command, many)
    rate = len(whole.lines) / max(whole.last - first, 1e-3)
    return {"first_result_seconds": first, "sentences_per_second": rate, "peak_mb": whole.peak_mb}, whole


def measure(model: str, data: Path, counts: list[int], scratch: Path) -> dict[str, Any]:
    manifest = read_manifest(folder := locate(model).folder)
    examples, rows = divided(data, manifest.own.classes if manifest.own else [])
    ours: list[Any] = ["-m", "tuning", "predict", folder, "--json"]
    if not manifest.own:
        (scratch / "support.jsonl").write_text("\n".join(map(json.dumps, examples.as_examples())))
        ours += ["--support", scratch / "support.jsonl"]
    one, many, *more = (write_input(scratch / f"{count}.txt", rows.texts, count) for count in (1, *counts))
    os.environ["VHAF_HOME"] = str(scratch / "home")  # so that the first start finds nothing prepared
    unprepared = run(ours, one).first
    (fastest, answers), exact = timed(ours, one, many), run([*ours, "--exact"], many)
    found = {"classes": len(rows.classes), **fastest, "first_result_seconds_unprepared": unprepared}
    found |= {"macro_f1": macro_f1(answers, rows), "macro_f1_float32": macro_f1(exact, rows)}
    found |= {f"peak_mb_at_{path.stem}": run(ours, path).peak_mb for path in more}
    if not find_spec("setfit"):
        print("SetFit is not installed: pip install '.[peers]'", file=sys.stderr)
        return found
    fitting = [sys.executable, "-c", _SETFIT_SAVE, manifest.params["encoder"], scratch / "setfit"]
    pairs = json.dumps([examples.texts, examples.labels_RN.astype(int).tolist()])
    subprocess.run(fitting, input=pairs, text=True, check=True, stdout=subprocess.DEVNULL)
    peer, _ = timed(["-c", _SETFIT_PREDICT, scratch / "setfit"], one, many)
    return found | {
        **{f"setfit_{name}": value for name, value in peer.items()},
        "throughput_ratio": fastest["sentences_per_second"] / peer["sentences_per_second"],
        "first_result_ratio": peer["first_result_seconds"] / fastest["first_result_seconds"],
        "first_result_ratio_unprepared": peer["first_result_seconds"] / unprepared,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--sentences", type=int, nargs="+", default=[4000, 40_000], help="timed, then for memory"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        found = measure(options.model, options.data, options.sentences, Path(scratch))
    print(
        json.dumps(found)
        if options.json
        else "\n".join(f"{key}: {value:.2f}" for key, value in found.items())
    )


if __name__ == "__main__":
    main()
