"""The search, through the command line, and what it holds its winner against."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import vhaf
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.record import Record
from tuning.record.weights import best_checkpoint
from tuning.tasks.own import OwnTask
from tuning.worker.worker import Worker
from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import EpisodeShape
from vhaf.data.notes import Notes
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.metrics.answers import Answers, answers_of
from vhaf.models.config import MINILM, OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.training.own_classes import CrossValidation, evidence_of, refit

from .corpora import write_rows

_TARGET = 0.9


def calibrated(rows: Rows, texts: list[str]) -> np.ndarray:
    """What a search ships where training does not help."""
    config = OwnConfig.from_params(OwnConfig.untrained_params(MINILM, 6, 128))
    return fitted_answers(
        partial(Detector, config, {"encoder": resolve(MINILM)}, Hardware.detect()), rows, texts
    )


def fitted_answers(detector_for: Callable[..., Detector], rows: Rows, texts: list[str]) -> np.ndarray:
    """The rows are split, cross-validated and refitted as in a search, with no update."""
    split, shape = RowSplit.of({"train": rows}, SplitOptions(), 0, Notes()), EpisodeShape()
    new_detector = partial(detector_for, classes=len(rows.classes))

    def evidence(fitted: Fitted, texts: list[str]) -> np.ndarray:
        (detector := new_detector()).load_trainable(fitted.weights)
        return evidence_of(detector, fitted.summary, texts)

    trial = CrossValidation(new_detector, split.folds, "ap", shape, 0)
    first = Fitted.from_tensors(trial.checkpoint(trial.step(0)))
    on_test = LeftOut.of(split.test, evidence(first, split.test.texts))
    final = refit(new_detector(), split.all_rows, shape, 0, first, on_test)
    return final.calibration(evidence(final, texts)) >= final.thresholds_N


def command(*arguments: object, log: Path) -> None:
    with log.open("a") as file:
        subprocess.run(
            [sys.executable, "-m", "tuning", *map(str, arguments)], stdout=file, stderr=file, check=True
        )


def _as_if_shipped(record: Record, trial: Trial, scored: Rows) -> Answers:
    """The trial is refitted and served, as if it had won."""
    worker = Worker(resolve, record.study.resources)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint, out = best_checkpoint(record.folder, trial), Path(scratch, "model")
        OwnTask.load(record.study).ship(record.search, trial, checkpoint, worker, out)
        return answers_of(vhaf.load(out).classifier(), scored)


def _baselines(folder: Path, won: Answers, scored: Rows) -> dict[str, float]:
    """On the `scored` rows: the search's first trial, and its whole trial of MiniLM at the defaults."""
    record = Record.open(Folder.at(folder))
    minilm = next((trial for trial in record.searched if trial.params["encoder"] == MINILM), None)
    found: dict[str, float] = {}
    for name, trial in ("first", record.first), ("minilm", minilm if minilm and minilm.has_ended else None):
        if trial:
            answers = won if trial is record.leader else _as_if_shipped(record, trial, scored)
            found |= {f"{name}_macro_f1": answers.macro_f1.mean, f"{name}_micro_f1": answers.micro_f1.mean}
    return found


def search(rows: Rows, scored: Rows, folder: Path, flags: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """The answers of `best/`, and how the search's own promises held on the `scored` rows."""
    data, started = write_rows(rows, folder.with_suffix(".jsonl")), time.perf_counter()
    command("search", "own", f"--data={data}", f"--out={folder}", *flags, log=folder.with_suffix(".log"))
    seconds, summary = time.perf_counter() - started, json.loads((folder / "summary.json").read_bytes())
    model, best = vhaf.load(folder / "best"), summary["best"]
    answers = answers_of(model.classifier(), scored)

    def reached(target: str) -> float:
        """Over all classes together."""
        thresholds = model.with_target(**{target: _TARGET}).classifier().thresholds
        at = replace(answers, chosen_RN=answers.scores_RN >= [thresholds[name] for name in scored.classes])
        return at.hits_N.sum() / (at.chosen_RN if target == "precision" else at.labels_RN).sum()

    return answers.chosen_RN, {
        "flags": flags,
        "search_seconds": seconds,
        "trials": len(summary["trials"]),
        "winner": f"{best['number']}, {best['model']}, {best['role']}",
        "encoder": best["params"]["encoder"],
        **_baselines(folder, answers, scored),
        "printed_f1": best["test_f1"],
        "printed_margin": best["test_f1_margin"],
        "calibration_error": answers.calibration_error,
        **{f"{target}_at_{_TARGET}": reached(target) for target in ("precision", "recall")},
    }
