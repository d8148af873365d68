"""The search, through the command line, and what it holds its winner against."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import vhaf
from vhaf.compute.hardware import Hardware
from vhaf.data.notes import Notes
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.own.config import MINILM, OwnConfig, untrained_params
from vhaf.own.fitted import Fitted, LeftOut
from vhaf.own.tagger import Tagger
from vhaf.own.training import FoldTrainer, refit
from vhaf.scoring.classifiers import answers_of

from .corpora import write_rows

_TARGET = 0.9


def calibrated(rows: Rows, texts: list[str]) -> np.ndarray:
    """What a search ships where training does not help."""
    config, split = (
        OwnConfig.from_params(untrained_params(MINILM, 6, 128)),
        RowSplit.of({"train": rows}, SplitOptions(), 0, Notes()),
    )
    new_tagger = partial(Tagger, config, resolve(MINILM), Hardware.detect(), len(rows.classes))
    trainer = FoldTrainer(new_tagger, split.folds, "ap")
    first = Fitted.from_tensors(trainer.checkpoint(trainer.step(0)))
    on_test = first.load_into(new_tagger()).evidence(split.test.texts)
    final = refit(new_tagger(), split.all_rows, 0, None, first.left_out + LeftOut.of(split.test, on_test))
    return final.calibration(final.load_into(new_tagger()).evidence(texts)) >= final.thresholds_N


def search(rows: Rows, scored: Rows, folder: Path, flags: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """The answers of `best/`, and how the search's own promises held on the `scored` rows."""
    data, started = write_rows(rows, folder.with_suffix(".jsonl")), time.perf_counter()
    with folder.with_suffix(".log").open("a") as log:
        command = [
            sys.executable,
            "-m",
            "tuning",
            "search",
            "own",
            f"--data={data}",
            f"--out={folder}",
            *flags,
        ]
        subprocess.run(command, stdout=log, stderr=log, check=True)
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
        "printed_f1": best["test_f1"],
        "printed_margin": best["test_f1_margin"],
        "calibration_error": answers.calibration_error,
        **{f"{target}_at_{_TARGET}": reached(target) for target in ("precision", "recall")},
    }
