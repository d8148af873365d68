"""The user's own classes: split by row, and trained, ranked and tested as they are served."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from tuning.record.entries import Search, Trial
from tuning.record.error_analysis import ErrorAnalysis
from tuning.studies.study import Study
from tuning.tasks.provenance import provenance_of
from tuning.tasks.task import Figures, Shipped, Task, Weights
from tuning.worker.worker import Worker
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import Folds, RowSplit
from vhaf.own.config import OwnConfig, untrained_params
from vhaf.own.fitted import Fitted, LeftOut
from vhaf.own.tagger import Tagger
from vhaf.own.training import FoldTrainer, refit
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.from_training import FittedDecider
from vhaf.scoring.classifiers import answers_of
from vhaf.scoring.diagnosis import Diagnosis
from vhaf.storage.manifest import OwnClasses, Provenance
from vhaf.storage.model_folder import save_fitted
from vhaf.training.steps import Step

_EPISODES_PER_ROOT = 20  # a trial's full length, by the square root of its rows


def trial_length(rows: int) -> int:
    """Few rows need many epochs, and many rows few."""
    return round(_EPISODES_PER_ROOT * math.sqrt(rows))


def _new_tagger(trial: Trial, worker: Worker, classes: int) -> Tagger:
    config, finder = OwnConfig.from_params(trial.params), worker.candidate_finder(trial)
    return Tagger(config, worker.find(config.encoder), worker.hardware(trial), classes, trial.seed, finder)


@dataclass
class RowTraining:
    study: Study
    folds: Folds

    def trainer(self, trial: Trial, worker: Worker) -> FoldTrainer:
        new_tagger = partial(_new_tagger, trial, worker, len(self.folds.rows.classes))
        return FoldTrainer(new_tagger, self.folds, self.study.objective, self.study.asha.max_episodes)

    def step(self, trainer: FoldTrainer, episodes: int) -> Step:
        return trainer.step(episodes)

    def abridged(self, sentences: int) -> tuple["RowTraining", float]:
        short = self.folds.thinned(sentences)
        return RowTraining(self.study, short), len(self.folds.validation) / len(short.validation)


class OwnTask(Task):
    def __init__(self, study: Study, split: RowSplit) -> None:
        if "episodes_per_step" not in study.asha.model_fields_set:
            per_step = math.ceil(trial_length(len(split.folds.training(0))) / study.asha.max_steps)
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
        return untrained_params(like["encoder"], depth, like["max_tokens"])

    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures:
        return answers_of(
            self._classifier(trial, Fitted.from_tensors(checkpoint), worker), self.split.test
        ).figures("test_")

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        fitted, folds, rows = Fitted.from_tensors(checkpoint), self.split.folds, self.split.all_rows
        test, on_val = self.test(trial, checkpoint, worker), fitted.answers(fitted.left_out)
        diagnosis = Diagnosis.of(folds.validation, on_val, fitted.thresholds_N, rows.labels_RN.sum(0))
        new_tagger = partial(_new_tagger, trial, worker, len(rows.classes))
        on_test = LeftOut.of(self.split.test, fitted.load_into(new_tagger()).evidence(self.split.test.texts))
        longer = trial_length(len(rows)) / trial_length(len(folds.training(0)))
        episodes, horizon = (
            round(longer * each) for each in (trial.best.episodes, self.study.asha.max_episodes)
        )
        final = refit(new_tagger(), rows, episodes, horizon, fitted.left_out + on_test)
        own, encoder = (
            OwnClasses(classes=rows.classes, is_refitted=True),
            worker.find(trial.params["encoder"]),
        )
        save_fitted(final, trial.params, encoder, own, provenance_of(search, trial, test), out)
        return Shipped(test, ErrorAnalysis(diagnosis=diagnosis), len(rows))

    @staticmethod
    def export(trial: Trial, checkpoint: Weights, provenance: Provenance, worker: Worker, out: Path) -> None:
        own, params = OwnClasses(classes=provenance.classes["train"], is_refitted=False), trial.params
        save_fitted(
            Fitted.from_tensors(checkpoint), params, worker.find(params["encoder"]), own, provenance, out
        )

    def _classifier(self, trial: Trial, fitted: Fitted, worker: Worker) -> Classifier:
        """As `vhaf.load` makes it, so that the test meets the junk filter and the rule for long texts."""
        classes = self.split.test.classes
        exact = replace(worker, resources=worker.resources.model_copy(update={"precision": "float32"}))
        tagger = fitted.load_into(_new_tagger(trial, exact, len(classes)))
        return Classifier([FittedDecider(tagger, fitted, classes, fitted.thresholds_N)])
