"""A trial's checkpoint as a version of a registered model."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mlflow.entities import LoggedModelOutput, Metric
from mlflow.entities.model_registry import ModelVersion

from tuning.promotion.packaging import save_pyfunc
from tuning.promotion.registry import CLASSES_TAG, FORMAT_TAG, SUPPORT_TAG, Registry
from tuning.record.contents import download_model
from tuning.record.entries import Trial
from tuning.record.folder import StorageError
from tuning.record.pinned import Pinned
from tuning.record.record import BEST, Record
from tuning.record.weights import best_checkpoint
from tuning.studies.study import Resources
from tuning.tasks import task_type
from tuning.tasks.task import provenance_of
from tuning.worker.worker import Weights, Worker
from vhaf.errors import InputError
from vhaf.prediction.manifest import MANIFEST
from vhaf.storage import hash_json
from vhaf.training.steps import without_margins

CHECKPOINT_TAG = "vhaf.checkpoint"


def known_classes(record: Record) -> list[str]:
    """Those that the search's models label with no support set."""
    return record.search.classes["train"] if record.study.kind.knows_classes else []


def choose_trial(record: Record, number: int | None) -> Trial:
    trials = {trial.number: trial for trial in record.trials}
    if number is None:
        if leader := record.leader:
            return leader
        raise InputError(f"{record.folder} has no trial with a checkpoint yet")
    if number not in trials:
        raise InputError(f"--trial: there is no trial {number}; this search has 0 to {len(trials) - 1}")
    if not trials[number].steps:
        raise InputError(f"--trial: trial {number} ({trials[number].state}) has no checkpoint")
    if not trials[number].best.checkpoint:
        raise InputError(f"--trial: the checkpoints of trial {number} were deleted by `vhaf prune`")
    return trials[number]


@dataclass
class Candidate:
    record: Record
    trial: Trial
    support: dict[str, Any] | None
    scratch: Path

    @classmethod
    def chosen(
        cls, record: Record, number: int | None, support: dict[str, Any] | None, scratch: Path
    ) -> Self:
        """A running trial deletes its checkpoint when it has a better one, so that is read at once."""
        while True:
            candidate = cls(record, choose_trial(record, number), support, scratch)
            try:
                if not candidate.trial.has_ended:
                    _ = candidate.weights
            except StorageError:
                record = Record.open(record.folder)
                if record.trial(candidate.trial.number).checkpoints == candidate.trial.checkpoints:
                    raise
            else:
                return candidate

    @cached_property
    def weights(self) -> Weights:
        return best_checkpoint(self.record.folder, self.trial)

    @property
    def checkpoint(self) -> str:
        is_refitted, partner = (
            bool(self.known_classes and self._is_shipped),
            self.record.search.selection.partner,
        )
        together = f"/with-{partner}" if is_refitted and partner is not None else ""
        return self.unrefitted_checkpoint + "/refitted" * is_refitted + together

    @property
    def unrefitted_checkpoint(self) -> str:
        return f"{self.record.search.id}/{self.trial.number}/{self.trial.best.checkpoint}"

    @property
    def test_scores(self) -> dict[str, float]:
        """Only the winner has any: promoting another trial does not show it the test classes."""
        winner = self.record.search.winner
        is_winner = winner and (winner.number, winner.episodes) == (
            self.trial.number,
            self.trial.best.episodes,
        )
        return winner.test if winner and is_winner else {}

    @cached_property
    def folder(self) -> Path:
        folder, best, search = self.scratch / "model", self.record.folder / BEST, self.record.search
        if self._is_shipped:
            download_model(best, folder)
        else:
            worker = Worker(Pinned(self.record.folder, search.revisions), Resources(gpus_per_trial=0))
            provenance = provenance_of(search, self.trial, self.test_scores)
            task_type(self.record.study).export(
                self.trial, self.weights, provenance, worker, folder, self.record.validation()
            )
        return folder

    @property
    def known_classes(self) -> list[str]:
        return known_classes(self.record)

    @cached_property
    def _is_shipped(self) -> bool:
        return bool(self.test_scores and self.record.winner) and (self.record.folder / BEST).exists(MANIFEST)

    def registered(self, registry: Registry) -> ModelVersion | None:
        wanted = (self.checkpoint, self._support_hash)
        versions = registry.versions().values()
        return next(
            (
                each
                for each in versions
                if (each.tags.get(CHECKPOINT_TAG), each.tags.get(SUPPORT_TAG)) == wanted
            ),
            None,
        )

    def register(self, registry: Registry) -> ModelVersion:
        client, links, trial = registry.client, self.record.links, self.trial
        run_id, folder = links.trial_runs[trial.number], self.folder
        params = {name: str(value) for name, value in self.record.study.acting(trial.kept_params).items()}
        logged = client.create_logged_model(
            str(links.experiment_id), f"trial-{trial.number}", run_id, params=params
        )
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            save_pyfunc(folder, self.support, Path(scratch, "pyfunc"), logged.model_id, run_id)
            client.log_model_artifacts(logged.model_id, str(Path(scratch, "pyfunc")))
        client.finalize_logged_model(logged.model_id, "READY")
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, trial.best.episodes)])
        # The very points that the run has, so that linking them doubles none.
        points = {
            name: (value, trial.best.at, trial.best.episodes) for name, value in trial.best.metrics.items()
        }
        if (winner := self.record.search.winner) and self.test_scores:
            points |= {name: (value, winner.at, 0) for name, value in without_margins(winner.test).items()}
        client.log_batch(
            run_id, [Metric(name, *point, model_id=logged.model_id) for name, point in points.items()]
        )
        tags = {
            FORMAT_TAG: str(self.record.search.format),
            CHECKPOINT_TAG: self.checkpoint,
            **({SUPPORT_TAG: self._support_hash} if self._support_hash else {}),
            **({CLASSES_TAG: str(len(self.known_classes))} if self.known_classes else {}),
            "search": self.record.search.name,
            "trial": str(trial.number),
            "model": trial.model,
            **{name: f"{point[0]:.4f}" for name, point in points.items()},
        }
        if not registry.model():
            client.create_registered_model(registry.name, description="Multi-label few-shot aspect detection")
        return client.create_model_version(
            registry.name, f"models:/{logged.model_id}", run_id, tags, model_id=logged.model_id
        )

    @property
    def _support_hash(self) -> str | None:
        return hash_json(self.support)[:16] if self.support else None
