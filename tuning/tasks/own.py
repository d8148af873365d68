"""The user's own classes: split by row, and trained, ranked and tested as they are served."""

import hashlib
import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np

from tuning.record.contents import download_model
from tuning.record.entries import Search, Trial, Winner
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.folder import Folder
from tuning.record.record import BEST, Record
from tuning.record.split import write_split
from tuning.studies.study import Study, Trait
from tuning.tasks.task import Figures, Shipped, Task, provenance_of
from tuning.worker.worker import Weights, Worker
from vhaf.augmentation.opposites import is_english
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import EarlierSplit, Folds, RowSplit
from vhaf.data.rows import Rows
from vhaf.errors import VhafError
from vhaf.metrics.answers import Answers, answers_of, new_to
from vhaf.metrics.diagnosis import FEWEST_EXAMPLES, Diagnosis
from vhaf.metrics.estimates import Evaluation
from vhaf.metrics.serving import FEWEST_ROWS_FOR_INT8, int8_is_harmless, left_out_answers
from vhaf.models.config import OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.prediction.manifest import OwnClasses, Provenance, read_manifest
from vhaf.prediction.model import load_on
from vhaf.prediction.model_folder import Own, save_model
from vhaf.storage import hash_json
from vhaf.training.own_classes import CrossValidation, evidence_of, refit
from vhaf.training.steps import Step

_CLOSING_SECONDS, _CLOSING_VALIDATIONS, _EXPORT_SECONDS_PER_MB = 5, 12, 0.5  # measured on two cores
_REFIT_SHARE = 1 / 3  # of a trial on all rows; it gave the F1 of training anew
_LONG_TEXT_BYTES, _MANY_ROWS = 400, 5_000
_NOT_ENGLISH = "the rows do not seem English, so complaints are learnt mostly from yours; label many"


def _traits(rows: Rows) -> list[Trait]:
    has: dict[Trait, bool] = {
        "long_texts": fmean(len(text.encode(errors="replace")) for text in rows.texts) > _LONG_TEXT_BYTES,
        "many_rows": len(rows) >= _MANY_ROWS,
        "polarities": len(np.unique(rows.polarity_RN[rows.polarity_RN >= 0])) > 1,
    }
    return [trait for trait in has if has[trait]]


def _new_detector(trial: Trial, worker: Worker, classes: int) -> Detector:
    config, finder = OwnConfig.from_params(trial.params), worker.candidate_finder(trial)
    sources, hardware = {"encoder": worker.find(config.encoder)}, worker.hardware(trial)
    # Joined rows never repeat, so only the untrained encoder gains from a cache.
    cache = worker.cache if trial.role == "untrained" else None
    return Detector(
        config, sources, hardware, seed=trial.seed, classes=classes, cache=cache, find_candidates=finder
    )


def _save(trial: Trial, own: Own, provenance: Provenance, worker: Worker, out: Path) -> None:
    config, on_cpu = OwnConfig.from_params(trial.params), Hardware.detect("float32", allow_gpu=False)
    detector = Detector(
        config, {"encoder": worker.find(config.encoder)}, on_cpu, classes=len(own.about.classes)
    )
    save_model(detector, provenance, out, own)


def _unrefitted(checkpoint: Weights, provenance: Provenance, validation: Corpus | None) -> Own:
    fitted = Fitted.from_tensors(checkpoint)
    texts = validation.table["text"].to_pylist() if validation else []
    check = partial(int8_is_harmless, fitted, texts) if len(texts) >= FEWEST_ROWS_FOR_INT8 else None
    return Own(OwnClasses(classes=provenance.classes["train"], is_refitted=False), fitted, check)


def _test_figures(on_test: Answers, on_val: Answers) -> Figures:
    """Among all classes, one with no test row counts as it validated, which is 0 with no row there either."""
    all_f1 = float(np.where(on_test.counts_N > 0, on_test.f1_N, on_val.f1_N).mean())
    return on_test.figures("test_") | {"test_all_classes_f1": all_f1}


@dataclass
class RowTraining:
    study: Study
    folds: Folds

    def trainer(self, trial: Trial, worker: Worker) -> CrossValidation:
        study, new_detector = self.study, partial(_new_detector, trial, worker, len(self.folds.rows.classes))
        length = 0 if trial.role == "untrained" else study.asha.max_episodes
        return CrossValidation(new_detector, self.folds, study.objective, study.episode, length)

    def step(self, trainer: CrossValidation, episodes: int) -> Step:
        return trainer.step(episodes)

    def abridged(self, sentences: int) -> tuple["RowTraining", float]:
        short = self.folds.thinned(sentences)
        return RowTraining(self.study, short), len(self.folds.held_out(0)) / len(short.held_out(0))


class OwnTask(Task):
    def __init__(self, study: Study, split: RowSplit) -> None:
        self.study, self.split, self.notes = study, split, split.notes
        self.training_rows, self.traits = len(split.folds.training(0)), _traits(split.folds.rows)
        self.models_per_trial = len(split.folds)
        if "polarities" in self.traits and not is_english(split.folds.rows.texts):
            self.notes = [*self.notes, _NOT_ENGLISH]

    @property
    def training(self) -> RowTraining:
        return RowTraining(self.study, self.split.folds)

    @classmethod
    def load(cls, study: Study, earlier: EarlierSplit | None = None) -> Self:
        return cls(study, RowSplit.load(study.data, study.split, study.read, study.added, earlier))

    def __str__(self) -> str:
        return str(self.split)

    def fingerprint(self) -> str:
        if not any(self.study.choices("polarity_weight")):
            return self.split.fingerprint()
        return hash_json(
            [self.split.fingerprint(), hashlib.sha256(self.split.all_rows.polarity_RN.tobytes()).hexdigest()]
        )

    def create_record(self, folder: Folder, search: Search) -> Record:
        write_split(folder, self.split)
        return super().create_record(folder, search)

    def classes(self) -> dict[str, list[str]]:
        """Training has every class, if only by its name."""
        held_out = {"val": self.split.folds.validation, "test": self.split.test}
        return {"train": self.split.test.classes} | {part: rows.present for part, rows in held_out.items()}

    def validation(self) -> Corpus:
        return self.split.folds.validation.as_corpus()

    def untrained_params(self, like: Mapping[str, Any], depth: int) -> dict[str, Any]:
        polarity = like["polarity_weight"] * self.study.learns_polarity
        return OwnConfig.untrained_params(like["encoder"], depth, like["max_tokens"], polarity)

    def floors(self, untrained: Sequence[Trial]) -> None:
        """Nearly every trial beats the untrained encoder."""

    def closing_seconds(self, training: float, validation: float, megabytes: float) -> float:
        """The refit, and two rounds of tests, each of which checks int8 on the validation rows."""
        tests = _CLOSING_VALIDATIONS * validation + _EXPORT_SECONDS_PER_MB * megabytes
        return _CLOSING_SECONDS + tests + self._refit_factor * training

    @property
    def _refit_factor(self) -> float:
        return _REFIT_SHARE * math.sqrt(len(self.split.all_rows) / self.training_rows)

    def test_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        return self._served(trial, checkpoint, worker)[0].evaluation()

    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures:
        on_val = left_out_answers(Fitted.from_tensors(checkpoint))
        return _test_figures(self._served(trial, checkpoint, worker)[0], on_val)

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        fitted, folds, rows = Fitted.from_tensors(checkpoint), self.split.folds, self.split.all_rows
        answers, in_int8 = self._served(trial, checkpoint, worker)
        tested = _new_detector(trial, worker, len(rows.classes))
        tested.load_trainable(fitted.weights)
        evidence = evidence_of(tested, fitted.summary, self.split.test.texts)
        on_test = LeftOut.of(self.split.corrected_test, evidence)
        batches = math.ceil(self._refit_factor * min(trial.best.episodes, self.study.asha.max_episodes))
        detector = _new_detector(trial, worker, len(rows.classes))
        final = refit(detector, rows, self.study.episode, batches, fitted, on_test)
        # With no rows left out, the refitted model also takes the arithmetic of the tested one.
        about = OwnClasses(classes=rows.classes, is_refitted=True)
        own = Own(about, final, (lambda *_: True) if in_int8 else None, tested=fitted)
        on_val, examples_N = left_out_answers(fitted), rows.labels_RN.sum(0)
        test = _test_figures(answers, on_val)
        _save(trial, own, provenance_of(search, trial, test), worker, out)
        scarce = {rows.classes[n]: int(examples_N[n]) for n in np.flatnonzero(examples_N < FEWEST_EXAMPLES)}
        diagnosis = Diagnosis.of(
            folds.validation.first(len(on_val.labels_RN)), on_val, fitted.thresholds_N, examples_N
        )
        more = {"refitted_rows": len(rows), "scarce": scarce, "over_earlier": self._over_earlier(search, out)}
        more["finds_no_complaints"] = left_out_answers(final).finds_no_complaints
        return Winner.of(trial, test, **more), ErrorAnalysis(diagnosis=diagnosis)

    @staticmethod
    def export(
        trial: Trial,
        checkpoint: Weights,
        provenance: Provenance,
        worker: Worker,
        out: Path,
        validation: Corpus | None = None,
    ) -> None:
        _save(trial, _unrefitted(checkpoint, provenance, validation), provenance, worker, out)

    def _over_earlier(self, search: Search, model: Path) -> Figures:
        """Nothing if that search's winner is gone or knows no classes, which must not end this one."""
        if not search.earlier:
            return {}
        with suppress(VhafError):
            download_model(Folder.at(search.earlier) / BEST, earlier := model.with_name("earlier"))
            hardware = Hardware.detect("float32")
            both = [load_on(hardware, each, as_tested=True).classifier() for each in (model, earlier)]
            if (rows := new_to(both, self.split.test)).labels_RN.any():
                gains = answers_of(both[0], rows).gains_over(answers_of(both[1], rows))
                macro, micro = (gains[f"{name}-F1"].figures(f"{name}_f1") for name in ("macro", "micro"))
                return {"rows": len(rows)} | macro | micro
        return {}

    def _served(self, trial: Trial, checkpoint: Weights, worker: Worker) -> tuple[Answers, bool]:
        """What its model folder answers on the test rows, and whether that computes in int8."""
        about = Provenance(
            seed=trial.seed, episodes=0, data_fingerprint="", classes=self.classes(), metrics={}
        )
        own = _unrefitted(checkpoint, about, self.validation())
        hardware = Hardware.detect("float32", allow_gpu=worker.hardware(trial).is_gpu)
        with tempfile.TemporaryDirectory(prefix="vhaf-test-") as scratch:
            _save(trial, own, about, worker, folder := Path(scratch, "model"))
            answers = answers_of(load_on(hardware, folder).classifier(), self.split.test)
            return answers, read_manifest(folder).computes_in_int8
