"""The papers' task: episodes of classes that training never saw."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from scipy.stats import qmc
from torch import Tensor

from tuning.record.entries import Search, Trial, Winner, ranked
from tuning.record.error_analysis import ErrorAnalysis
from tuning.studies.inputs import sources_for
from tuning.studies.study import Study
from tuning.tasks.task import Figures, Shipped, Task, provenance_of
from tuning.worker.worker import Weights, Worker
from vhaf.data.corpus import Corpus
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.data.row_split import EarlierSplit
from vhaf.errors import InputError, NoEpisodesError
from vhaf.metrics.analysis import analyse
from vhaf.metrics.estimates import Evaluation
from vhaf.metrics.evaluation import evaluate
from vhaf.metrics.serving import few_shot_answers
from vhaf.models.config import EpisodeConfig
from vhaf.models.detector import Detector
from vhaf.models.head import ThresholdSetting
from vhaf.prediction.manifest import Provenance
from vhaf.prediction.model import Model
from vhaf.prediction.model_folder import save_model
from vhaf.training.batches import EpisodeBatches
from vhaf.training.steps import Step
from vhaf.training.trainer import Trainer

_ANALYSED_EPISODES = 200
_CLOSING_SECONDS = 15  # to write the model and the report
_UNTRAINED_THRESHOLDS = [{"tau": tau / 20} for tau in range(1, 13)]


def new_detector(trial: Trial, params: Mapping[str, Any], worker: Worker) -> Detector:
    return Detector(
        EpisodeConfig.from_params(params),
        sources_for(params, worker.find),
        worker.hardware(trial),
        seed=trial.seed,
        cache=worker.cache,
        find_candidates=worker.candidate_finder(trial),
    )


def _distinct_sentences(episodes: Iterable[Episode]) -> int:
    return len({text for episode in episodes for text in (*episode.support.texts, *episode.queries)})


def restore(trial: Trial, checkpoint: Weights, worker: Worker) -> Detector:
    detector = new_detector(trial, trial.kept_params, worker)
    detector.load_trainable(checkpoint)
    return detector


class EpisodeTrainer(Trainer):
    """Its checkpoint also has the score of each validation episode."""

    def validate(self, episodes: Sequence[Episode], corpus: Corpus | None = None) -> list[Evaluation]:
        self._scored = super().validate(episodes, corpus)
        return self._scored

    def checkpoint(self, step: Step) -> dict[str, Tensor]:
        scored = self._scored[step.kept_index if step.thresholds else 0].measures
        return super().checkpoint(step) | {
            f"left_out/{name}_E": torch.tensor(scored[name]) for name in scored
        }


@dataclass
class EpisodeTraining:
    study: Study
    train: Corpus
    val: Corpus

    def trainer(self, trial: Trial, worker: Worker) -> Trainer:
        detector = new_detector(trial, trial.params, worker)
        if trial.role == "untrained":
            sampler = EpisodeSampler(self.train, self.study.episode, "train")
            return EpisodeTrainer(detector, EpisodeBatches(sampler), thresholds=_UNTRAINED_THRESHOLDS)
        tuned = trial.role != "reference"
        return trainer_for(self.study, detector, self.train, trial.seed, tune_thresholds=tuned)

    def step(self, trainer: Trainer, episodes: int) -> Step:
        return trainer.step(episodes, self._validation, self.val)

    def abridged(self, sentences: int) -> tuple["EpisodeTraining", float]:
        study, shape = self.study, self.study.episode
        count = min(
            study.evaluation.val_episodes, sentences // (shape.ways * (shape.shots + shape.queries)) + 1
        )
        short = replace(
            self, study=study.but(evaluation=study.evaluation.model_dump() | {"val_episodes": count})
        )
        return short, _distinct_sentences(self._validation) / _distinct_sentences(short._validation)

    @cached_property
    def _validation(self) -> list[Episode]:
        return EpisodeSampler(self.val, self.study.episode, "val").first(self.study.evaluation.val_episodes)


class EpisodeTask(Task):
    def __init__(self, study: Study, dataset: Dataset) -> None:
        self.study, self.dataset, self.notes = study, dataset, dataset.notes

    @property
    def training(self) -> EpisodeTraining:
        return EpisodeTraining(self.study, self.dataset.train, self.dataset.val)

    @classmethod
    def load(cls, study: Study, earlier: EarlierSplit | None = None) -> Self:
        try:
            task = cls(study, Dataset.load(study.data, study.episode, study.read))
        except NoEpisodesError as error:
            raise NoEpisodesError(f"{error}. For a classifier of these classes, use the study own") from None
        for split in task.dataset.splits():
            task.sampler(split).episode(0)
        return task

    def sampler(self, split: str) -> EpisodeSampler:
        return EpisodeSampler(self.dataset.splits()[split], self.study.episode, split)

    def __str__(self) -> str:
        splits = self.dataset.splits()
        sizes = ", ".join(f"{len(corpus.classes)} {split}" for split, corpus in splits.items())
        return f"{sum(map(len, splits.values())):,} sentences; classes: {sizes}; {self.study.episode}"

    def fingerprint(self) -> str:
        return self.dataset.fingerprint()

    def classes(self) -> dict[str, list[str]]:
        return self.dataset.classes()

    def validation(self) -> Corpus:
        return self.dataset.val

    def untrained_params(self, like: Mapping[str, Any], depth: int) -> dict[str, Any]:
        """Refinement needs no training, so its gain is not the search's."""
        encoder, tokens = like["encoder"], like["max_tokens"]
        return EpisodeConfig.untrained_params(encoder, depth, tokens, refinement=like["refinement"])

    def closing_seconds(self, training: float, validation: float, megabytes: float) -> float:
        """Two rounds of tests, each on episodes and as served, and the winner's analysis."""
        asked = self.study.evaluation
        return _CLOSING_SECONDS + validation * (2 * (asked.test_episodes / asked.val_episodes + 1) + 1)

    def floors(self, untrained: Sequence[Trial]) -> dict[bool, float]:
        floors = {False: 0.0, True: 0.0}
        for trial in reversed(ranked(untrained) if self.study.ships == "better" else []):
            floors[bool(trial.params.get("refinement"))] = trial.best.score
        return floors

    def test_scores(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Evaluation:
        return self._evaluate(restore(trial, checkpoint, worker), "test")

    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures:
        return self._test(restore(trial, checkpoint, worker))

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        detector = restore(trial, checkpoint, worker)
        test = self._test(detector)
        save_model(detector, provenance_of(search, trial, test), out)
        count = min(_ANALYSED_EPISODES, self.study.evaluation.val_episodes)
        analysis = analyse(detector, self.sampler("val").first(count), self.dataset.val)
        return Winner.of(trial, test), ErrorAnalysis(analysis=analysis)

    @staticmethod
    def export(
        trial: Trial,
        checkpoint: Weights,
        provenance: Provenance,
        worker: Worker,
        out: Path,
        validation: Corpus | None = None,
    ) -> None:
        save_model(restore(trial, checkpoint, worker), provenance, out)

    def _evaluate(self, detector: Detector, split: str) -> Evaluation:
        count = getattr(self.study.evaluation, f"{split}_episodes")
        return evaluate(detector, self.sampler(split).first(count), self.dataset.splits()[split])

    def _test(self, detector: Detector) -> Figures:
        figures = self._evaluate(detector, "test").figures("test_")
        with suppress(InputError):  # the test classes may be too many for one support set
            served = few_shot_answers(Model(detector), self.dataset.test, self.study.episode.shots)
            figures |= served.macro_f1.figures("test_served_f1")
        return figures


def threshold_settings(study: Study, params: Mapping[str, Any]) -> list[ThresholdSetting]:
    """The configuration's own, the paper's or the nearest allowed, and others spread over the ranges."""
    model, count = params["model"], study.evaluation.threshold_settings
    active = study.kind.config.heads[model].active_threshold_params(params)
    dimensions = {name: found for name, found in study.tuned_in_trial(model).items() if name in active}
    if not dimensions:
        return []
    paper = study.search_space.paper_values(model, study.episode)
    settings = [
        {name: params[name] for name in dimensions},
        {name: dimension.nearest(paper[name]) for name, dimension in dimensions.items()},
    ]
    for point in qmc.Halton(len(dimensions), scramble=False).random(count).tolist():
        settings.append({name: dimensions[name].at(at) for name, at in zip(dimensions, point, strict=True)})
    fixed = {name: params[name] for name in active}
    distinct = {tuple(setting.values()): fixed | setting for setting in settings}
    return list(distinct.values())[:count]


def trainer_for(
    study: Study, detector: Detector, train: Corpus, seed: int, *, tune_thresholds: bool = True
) -> Trainer:
    return EpisodeTrainer(
        detector,
        EpisodeBatches(EpisodeSampler(train, study.episode, "train", seed)),
        horizon=study.asha.max_episodes,
        thresholds=threshold_settings(study, detector.config.params()) if tune_thresholds else (),
    )
