"""The user's own classes: split by row, and trained, ranked and tested as they are served."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from tuning.record.entries import Search, Trial
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.selection import Lead
from tuning.studies.study import Study
from tuning.tasks.task import Figures, Shipped, Task, Weights, provenance_of
from tuning.worker.worker import Worker
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import Folds, RowSplit
from vhaf.metrics.answers import Answers, answers_of
from vhaf.metrics.diagnosis import Diagnosis
from vhaf.metrics.estimates import Estimate, Evaluation
from vhaf.metrics.serving import int8_is_harmless, left_out_answers
from vhaf.models.config import OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.prediction.manifest import OwnClasses, Provenance, read_manifest
from vhaf.prediction.model import load_on
from vhaf.prediction.model_folder import Own, save_model
from vhaf.training.own_classes import CrossValidation, evidence_of, refit
from vhaf.training.steps import Step

_CLOSING_SECONDS, _CLOSING_VALIDATIONS, _EXPORT_SECONDS_PER_MB = 5, 12, 0.5  # measured on two cores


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
        if "episodes_per_step" not in study.asha.model_fields_set:
            # Few rows need many epochs, and many rows few.
            length = round(study.asha.batches_per_root * math.sqrt(len(split.folds.training(0))))
            per_step = math.ceil(length / study.asha.max_steps)
            study = study.but(asha=study.asha.model_dump() | {"episodes_per_step": per_step})
        self.study, self.split, self.notes = study, split, split.notes
        self.models_per_trial = len(split.folds)

    @property
    def training(self) -> RowTraining:
        return RowTraining(self.study, self.split.folds)

    @classmethod
    def load(cls, study: Study) -> Self:
        return cls(study, RowSplit.load(study.data, study.split, study.read, study.added))

    def under(self, study: Study) -> Self:
        return type(self)(study, self.split)

    def __str__(self) -> str:
        return str(self.split)

    def fingerprint(self) -> str:
        return self.split.fingerprint()

    def classes(self) -> dict[str, list[str]]:
        """Training has every class, if only by its name."""
        held_out = {"val": self.split.folds.validation, "test": self.split.test}
        return {"train": self.split.test.classes} | {part: rows.present for part, rows in held_out.items()}

    def validation(self) -> Corpus:
        return self.split.folds.validation.as_corpus()

    def untrained_params(self, like: Mapping[str, Any], depth: int) -> dict[str, Any]:
        return OwnConfig.untrained_params(like["encoder"], depth, like["max_tokens"])

    def validation_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        return left_out_answers(Fitted.from_tensors(checkpoint)).evaluation()

    def lead(self, checkpoint: Weights, rival: Weights) -> Lead:
        both = [left_out_answers(Fitted.from_tensors(each)) for each in (checkpoint, rival)]
        shared_R = np.arange(min(len(each.labels_RN) for each in both))  # the folds come in one order
        own, its = (each.where(shared_R) for each in both)
        score = own.figures("")[self.study.objective] - its.figures("")[self.study.objective]
        # Between the mean over rows and the mean over classes.
        weights_N = (1 + self.split.folds.rows.labels_RN.sum(0)) ** -0.5
        return Lead(
            score=score, likelihood=Estimate.of((own.log_likelihood_RN - its.log_likelihood_RN) @ weights_N)
        )

    def gain_from_labels(self, untrained: Trial, worker: Worker) -> float:
        half, whole = (RowTraining(self.study, self.split.folds.first_alone(share)) for share in (0.5, 1))
        before, after = (each.trainer(untrained, worker).step(0).score for each in (half, whole))
        return after - before

    def closing_seconds(self, training: float, validation: float, megabytes: float) -> float:
        """The refit, and two rounds of tests, each of which checks int8 on the validation rows."""
        tests = _CLOSING_VALIDATIONS * validation + _EXPORT_SECONDS_PER_MB * megabytes
        return _CLOSING_SECONDS + tests + self._refit_factor * training

    @property
    def _refit_factor(self) -> float:
        return math.sqrt(len(self.split.all_rows) / len(self.split.folds.training(0)))

    def test_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        return self._served(trial, checkpoint, worker)[0].evaluation()

    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures:
        return self._served(trial, checkpoint, worker)[0].figures("test_")

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        fitted, folds, rows = Fitted.from_tensors(checkpoint), self.split.folds, self.split.all_rows
        answers, in_int8 = self._served(trial, checkpoint, worker)
        tested = _new_detector(trial, worker, len(rows.classes))
        tested.load_trainable(fitted.weights)
        on_test = LeftOut.of(self.split.test, evidence_of(tested, fitted.summary, self.split.test.texts))
        length = self.study.asha.max_episodes
        batches, horizon = (
            round(self._refit_factor * each) for each in (min(trial.best.episodes, length), length)
        )
        detector = _new_detector(trial, worker, len(rows.classes))
        final = refit(detector, rows, self.study.episode, batches, horizon, fitted.left_out + on_test)
        # With no rows left out, the refitted model also takes the arithmetic of the tested one.
        own = Own(
            OwnClasses(classes=rows.classes, is_refitted=True), final, (lambda *_: True) if in_int8 else None
        )
        _save(trial, own, provenance_of(search, trial, test := answers.figures("test_")), worker, out)
        on_val, examples_N = left_out_answers(fitted), rows.labels_RN.sum(0)
        diagnosis = Diagnosis.of(
            folds.validation.first(len(on_val.labels_RN)), on_val, fitted.thresholds_N, examples_N
        )
        return Shipped(test, ErrorAnalysis(diagnosis=diagnosis), len(rows))

    @staticmethod
    def export(
        trial: Trial,
        checkpoint: Weights,
        provenance: Provenance,
        worker: Worker,
        out: Path,
        validation: Corpus | None = None,
    ) -> None:
        fitted, about = (
            Fitted.from_tensors(checkpoint),
            OwnClasses(classes=provenance.classes["train"], is_refitted=False),
        )
        check = (
            partial(int8_is_harmless, fitted, validation.table["text"].to_pylist()) if validation else None
        )
        _save(trial, Own(about, fitted, check), provenance, worker, out)

    def _served(self, trial: Trial, checkpoint: Weights, worker: Worker) -> tuple[Answers, bool]:
        """What its model folder answers on the test rows, and whether that computes in int8."""
        about = Provenance(
            seed=trial.seed, episodes=0, data_fingerprint="", classes=self.classes(), metrics={}
        )
        hardware = Hardware.detect("float32", allow_gpu=worker.hardware(trial).is_gpu)
        with tempfile.TemporaryDirectory(prefix="vhaf-test-") as scratch:
            self.export(trial, checkpoint, about, worker, folder := Path(scratch, "model"), self.validation())
            answers = answers_of(load_on(hardware, folder).classifier(), self.split.test)
            return answers, read_manifest(folder).computes_in_int8
