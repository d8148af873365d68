"""The papers' task: episodes of classes that training never saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tuning.record.entries import Search, Trial
from tuning.record.error_analysis import ErrorAnalysis
from tuning.studies.inputs import sources_for
from tuning.studies.study import Study
from tuning.tasks.provenance import provenance_of
from tuning.tasks.task import Figures, Shipped, Task, Weights
from tuning.tasks.trainers import trainer_for
from tuning.worker.worker import Worker
from vhaf.data.corpus import Corpus
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.episodic.analysis import analyse
from vhaf.episodic.config import Config, untrained_params
from vhaf.episodic.detector import Detector
from vhaf.episodic.evaluation import evaluate
from vhaf.episodic.training import Trainer
from vhaf.errors import NoEpisodesError
from vhaf.scoring.served import served_f1
from vhaf.storage.manifest import Provenance
from vhaf.storage.model_folder import save_model
from vhaf.training.steps import Step

_ANALYSED_EPISODES = 200
_UNTRAINED_THRESHOLDS = [{"tau": tau / 20} for tau in range(1, 13)]


def new_detector(trial: Trial, params: Mapping[str, Any], worker: Worker) -> Detector:
    return Detector(
        Config.from_params(params),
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


@dataclass
class EpisodeTraining:
    study: Study
    train: Corpus
    val: Corpus

    def trainer(self, trial: Trial, worker: Worker) -> Trainer:
        detector = new_detector(trial, trial.params, worker)
        if trial.role == "untrained":
            sampler = EpisodeSampler(self.train, self.study.episode, "train")
            return Trainer(detector, sampler, thresholds=_UNTRAINED_THRESHOLDS)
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

    @cached_property
    def training(self) -> EpisodeTraining:
        return EpisodeTraining(self.study, self.dataset.train, self.dataset.val)

    @classmethod
    def load(cls, study: Study) -> Self:
        try:
            task = cls(study, Dataset.load(study.data, study.episode, study.read))
        except NoEpisodesError as error:
            raise NoEpisodesError(f"{error}. For a classifier of these classes, use the study own") from None
        for split in task.dataset.splits():
            task.sampler(split).episode(0)
        return task

    def under(self, study: Study) -> Self:
        return type(self)(study, self.dataset)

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
        # Refinement needs no training, so its gain is not the search's.
        space = self.study.search_space
        refines = "vhaf" in space.models and True in space.extremes("vhaf", "refinement", self.study.episode)
        return untrained_params(like["encoder"], depth, like["max_tokens"], refinement=refines)

    def test(self, trial: Trial, checkpoint: Weights, worker: Worker) -> Figures:
        return self._test(restore(trial, checkpoint, worker))

    def ship(self, search: Search, trial: Trial, checkpoint: Weights, worker: Worker, out: Path) -> Shipped:
        detector = restore(trial, checkpoint, worker)
        test = self._test(detector)
        save_model(detector, provenance_of(search, trial, test), out)
        analysis = analyse(detector, self.sampler("val").first(self._analysed), self.dataset.val)
        return Shipped(test, ErrorAnalysis(analysis=analysis))

    @staticmethod
    def export(trial: Trial, checkpoint: Weights, provenance: Provenance, worker: Worker, out: Path) -> None:
        save_model(restore(trial, checkpoint, worker), provenance, out)

    @property
    def _analysed(self) -> int:
        return min(_ANALYSED_EPISODES, self.study.evaluation.val_episodes)

    def _test(self, detector: Detector) -> Figures:
        episodes, test = self.sampler("test").first(self.study.evaluation.test_episodes), self.dataset.test
        served = served_f1(detector, test, self.study.episode.shots)
        figures = evaluate(detector, episodes, test).figures("test_")
        return figures | (served.figures("test_served_f1") if served else {})
