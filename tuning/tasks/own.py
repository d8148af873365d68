"""The user's own classes: split by row, and trained, ranked and tested as they are served."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tuning.record.entries import Search, Trial
from tuning.record.findings import Findings
from tuning.studies.study import Study
from tuning.tasks.provenance import provenance_of
from tuning.tasks.task import Figures, Shipped, Task, Voters, Weights, Workbench
from vhaf.augmentation.candidates import Prompt
from vhaf.data.corpus import Corpus
from vhaf.data.row_split import Folds, RowSplit
from vhaf.data.rows import Rows
from vhaf.own.config import OwnConfig, untrained_params
from vhaf.own.fitted import Fitted, LeftOut
from vhaf.own.labels import class_voters
from vhaf.own.training import FoldTrainer, Recipe, refit
from vhaf.scoring.diagnosis import Diagnosis
from vhaf.storage.manifest import OwnClasses, Provenance
from vhaf.storage.model_folder import save_fitted
from vhaf.training.steps import Step

_EPISODES_PER_ROOT = 20  # a trial's full length, by the square root of its rows


def trial_length(rows: int) -> int:
    """Few rows need many epochs, and many rows few."""
    return round(_EPISODES_PER_ROOT * math.sqrt(rows))


def _prompts(parts: Iterable[Rows]) -> set[Prompt]:
    return {prompt for rows in parts for prompts in class_voters(rows) for prompt in prompts}


@dataclass
class OwnPractice:
    study: Study
    folds: Folds

    def prompts(self, voters: Iterable[Voters]) -> dict[str, set[Prompt]]:
        parts = [self.folds.trained, *map(self.folds.training, range(len(self.folds)))]
        return {mlm: _prompts(parts) for mlm in {mlm for mlm, *_ in voters}}

    def recipe(self, trial: Trial, bench: Workbench) -> Recipe:
        config = OwnConfig.from_params(trial.params)
        words, horizon = bench.candidates.get(config.mlm, {}), self.study.asha.max_episodes
        return Recipe(config, bench.find(config.encoder), bench.hardware, trial.seed, horizon, words)

    def trainer(self, trial: Trial, bench: Workbench) -> FoldTrainer:
        return FoldTrainer(self.recipe(trial, bench), self.folds, self.study.objective)

    def step(self, trainer: FoldTrainer, episodes: int) -> Step:
        return trainer.step(episodes)

    def abridged(self, sentences: int) -> tuple["OwnPractice", float]:
        short = self.folds.thinned(sentences)
        return OwnPractice(self.study, short), len(self.folds.validation) / len(short.validation)


class OwnTask(Task):
    practice: OwnPractice

    def __init__(self, study: Study, split: RowSplit) -> None:
        if "episodes_per_step" not in study.asha.model_fields_set:
            per_step = math.ceil(trial_length(len(split.folds.training(0))) / study.asha.max_steps)
            study = study.but(asha=study.asha.model_dump() | {"episodes_per_step": per_step})
        self.study, self.split, self.notes = study, split, split.notes
        self.practice, self.models_per_trial = OwnPractice(study, split.folds), len(split.folds)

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

    def test(self, trial: Trial, checkpoint: Weights, bench: Workbench) -> Figures:
        fitted = Fitted.from_tensors(checkpoint)
        return fitted.answers(self._tested(fitted, self.practice.recipe(trial, bench))).figures("test_")

    def shipping_prompts(self, trial: Trial) -> set[Prompt]:
        return _prompts([self.split.all_rows])

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, bench: Workbench, out: Path) -> Shipped:
        fitted, recipe = Fitted.from_tensors(checkpoint), self.practice.recipe(trial, bench)
        tested, folds, rows = self._tested(fitted, recipe), self.split.folds, self.split.all_rows
        test = fitted.answers(tested).figures("test_")
        on_val = fitted.answers(fitted.left_out)
        diagnosis = Diagnosis.of(folds.validation, on_val, fitted.thresholds_N, rows.labels_RN.sum(0))
        longer = trial_length(len(rows)) / trial_length(len(folds.training(0)))
        recipe = replace(recipe, horizon=round(longer * recipe.horizon))
        final = refit(recipe, rows, round(longer * trial.best.episodes), fitted.left_out + tested)
        own = OwnClasses(classes=rows.classes, is_refitted=True)
        save_fitted(final, trial.params, recipe.encoder, own, provenance_of(search, trial, test), out)
        return Shipped(test, Findings(diagnosis=diagnosis), len(rows))

    @staticmethod
    def export(
        trial: Trial, checkpoint: Weights, provenance: Provenance, bench: Workbench, out: Path
    ) -> None:
        own, params = OwnClasses(classes=provenance.classes["train"], is_refitted=False), trial.params
        save_fitted(
            Fitted.from_tensors(checkpoint), params, bench.find(params["encoder"]), own, provenance, out
        )

    def _tested(self, fitted: Fitted, recipe: Recipe) -> LeftOut:
        tagger, test = fitted.tagger(recipe.config, recipe.encoder, recipe.hardware), self.split.test
        return LeftOut.of(test, tagger.evidence(test.texts))
