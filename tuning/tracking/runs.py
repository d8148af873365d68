"""Brings MLflow's runs, but for their files, into line with the record. Twice, or half, does no harm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from mlflow.entities import Metric, Param, Run, RunTag

from tuning.record.entries import Links, Search, Trial
from tuning.record.outcome import remarks, verdict
from tuning.record.record import Record
from tuning.record.reruns import described
from tuning.studies.study import Study
from tuning.tracking.searches import FOLDER_TAG, SEARCH_TAG, owner_for, runs_of
from tuning.tracking.store import Store
from tuning.tracking.view import run_name
from vhaf.storage import hash_json
from vhaf.training.steps import best_index, metric_name, without_margins

STORED_TAG = "vhaf.stored"  # which of its files a run has
_TRIAL_TAG = "vhaf.trial"
_MIRRORED_TAG = "vhaf.mirrored"  # how far a run has got; set after all that it vouches for
_METRICS_PER_REQUEST = 900
_STATUS = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "pruned": "FINISHED",
    "paused": "FINISHED",
    "interrupted": "KILLED",
    "diverged": "FAILED",
    "failed": "FAILED",
}


@dataclass
class Mirrored:
    run_id: str
    artifact_uri: str
    mark: str = ""
    stored: str = ""
    params: set[str] = field(default_factory=set)  # the names of those that it has

    @classmethod
    def of(cls, run: Run) -> Self:
        mark, stored = (run.data.tags.get(name, "") for name in (_MIRRORED_TAG, STORED_TAG))
        return cls(run.info.run_id, run.info.artifact_uri, mark, stored, set(run.data.params))


class Runs:
    """After any error, make a new one: a request that failed here may still have reached MLflow."""

    def __init__(self, record: Record, store: Store) -> None:
        self._record, self._client = record, store.client()
        self._study, self._owner = record.study, owner_for(record, store, self._client)
        links = record.links
        may_be_there = links.tracking_uri == str(store) or store.is_embedded  # which may have moved
        found = self._find(links.experiment_id) if links.experiment_id and may_be_there else {}
        objective = self._study.objective
        self._experiment = str(links.experiment_id) if found else store.experiment_id(self._client, objective)
        self.by_number = found or self._find(self._experiment)
        if None not in self.by_number:
            self._create(None, record.search.name, record.search.started, {FOLDER_TAG: self._owner.folder})
        record.links = Links(
            tracking_uri=str(store),
            experiment_id=self._experiment,
            run_id=self.by_number[None].run_id,
            trial_runs={number: run.run_id for number, run in self.by_number.items() if number is not None},
            search_id=self._owner.search_id,
        )

    def catch_up(self) -> Iterator[str]:
        """Yields a name for each piece of progress."""
        search = self._record.search
        for trial in self._record.trials:
            won = search.winner is not None and search.winner.number == trial.number
            mark = f"{len(trial.steps)} {trial.state} {search.winner.at if search.winner and won else 0}"
            mark += " tested" * bool(trial.test)
            if trial.number not in self.by_number or self.by_number[trial.number].mark != mark:
                self._mirror_trial(trial, search, mark, won)
                yield f"{trial.number} {mark}"
        mark = hash_json([self._owner.folder, search.model_dump(exclude={"seconds", "classes"})])[:16]
        if self.by_number[None].mark != mark:
            self._mirror_search(search, mark)
            yield mark

    def _find(self, experiment: str) -> dict[int | None, Mirrored]:
        runs: dict[int | None, Mirrored] = {}
        listed = list(runs_of(self._client, [experiment], self._owner.search_id))
        for run in sorted(listed, key=lambda run: _MIRRORED_TAG not in run.data.tags):
            tags = run.data.tags
            number = int(tags[_TRIAL_TAG]) if _TRIAL_TAG in tags else None
            if number not in runs:
                runs[number] = Mirrored.of(run)
            elif _MIRRORED_TAG not in tags:  # made by a request that was given up, yet arrived in the end
                self._client.delete_run(run.info.run_id)
        return runs

    def _create(self, number: int | None, name: str, started: int, tags: dict[str, str]) -> None:
        search = self._record.search
        tags = tags | {
            SEARCH_TAG: self._owner.search_id,
            "search": search.name,
            "mlflow.source.name": "vhaf search",
        }
        run = self._client.create_run(self._experiment, started, tags, name)
        self.by_number[number] = Mirrored.of(run)

    def _mirror_trial(self, trial: Trial, search: Search, mark: str, won: bool) -> None:
        if trial.number not in self.by_number:
            place = {_TRIAL_TAG: str(trial.number), "mlflow.parentRunId": self.by_number[None].run_id}
            self._create(trial.number, run_name(trial, self._study), trial.started, place)
            links = self._record.links
            self._record.links = links.but(
                trial_runs=links.trial_runs | {trial.number: self.by_number[trial.number].run_id}
            )
        run = self.by_number[trial.number]
        steps_done, state_before, *_ = run.mark.split() or ("0", "running")
        if trial.state != state_before or trial.state != "running":
            self._set_status(run.run_id, trial.state, trial.ended)
        metrics = [*_curves(trial, int(steps_done)), *(_test_scores(search) if won else ())]
        metrics += _final(trial.test, trial.ended or 0)
        tags = {
            "state": trial.state,
            "error": trial.error,
            "hardware": trial.hardware,
            "method": trial.method,
        }
        tags |= {"role": trial.role, "seed": str(trial.seed), "mlflow.note.content": trial.purpose}
        tags |= {"winner": str(won).lower(), "mlflow.runName": run_name(trial, self._study, won=won)}
        # MLflow never changes a parameter, so those that the trial is still choosing wait for its end.
        undecided = () if trial.has_ended else self._study.tuned_in_trial(trial.model)
        params = [
            Param(name, str(value))
            for name, value in self._study.acting(trial.kept_params).items()
            if name not in undecided and name not in run.params
        ]
        if trial.steps and trial.best.thresholds:
            tags["thresholds"] = " ".join(f"{name}={value:g}" for name, value in trial.best.kept.items())
        self._log(run, mark, metrics, params, tags)

    def _mirror_search(self, search: Search, mark: str) -> None:
        run, study = self.by_number[None], Study.parse(search.study)
        self._set_status(run.run_id, search.state, search.ended)
        tags = {
            "state": search.state,
            "last_error": search.error,
            "verdict": ". ".join(described(self._record)) or "No reruns",
            FOLDER_TAG: self._owner.folder,
            "data": str(study.data),
            "data_fingerprint": search.data_fingerprint,
            "task": study.task,
            "objective": metric_name(study.objective),
            "episode": str(study.trained_shape or ""),
            "outcome": ". ".join([*verdict(self._record), *remarks(self._record)]),
            "mlflow.source.git.commit": search.versions.get("commit"),
            **{f"version.{name}": version for name, version in search.versions.items()},
        }
        metrics = list(_test_scores(search))
        if winner := search.winner:
            best = next(
                step for step in self._record.trial(winner.number).steps if step.episodes == winner.episodes
            )
            metrics += _final(best.metrics, winner.at, "best_")
            metrics += _final(self._record.first_test, winner.at, "first_")
            tags["best_trial"] = str(winner.number)
        if untrained := search.untrained:
            metrics += _final(untrained.best.metrics | untrained.test, untrained.best.at, "untrained_")
        self._log(run, mark, metrics, [], tags)

    def _set_status(self, run_id: str, state: str, ended: int | None) -> None:
        if state == "running":
            self._client.update_run(run_id, status=_STATUS[state])
        else:
            self._client.set_terminated(run_id, _STATUS[state], ended)

    def _log(
        self,
        run: Mirrored,
        mark: str,
        metrics: list[Metric],
        params: list[Param],
        tags: dict[str, str | None],
    ) -> None:
        """MLflow drops a point that it already has, because ours carry their recorded times."""
        named = [RunTag(name, value) for name, value in (tags | {_MIRRORED_TAG: mark}).items() if value]
        while len(metrics) > _METRICS_PER_REQUEST - len(params) - len(named):
            self._client.log_batch(run.run_id, metrics[:_METRICS_PER_REQUEST], synchronous=True)
            metrics = metrics[_METRICS_PER_REQUEST:]
        self._client.log_batch(run.run_id, metrics, params, named, synchronous=True)
        run.mark = mark
        run.params |= {param.key for param in params}


def _curves(trial: Trial, first: int) -> Iterable[Metric]:
    for index, step in enumerate(trial.steps[first:], first):
        best = trial.steps[best_index(trial.steps[: index + 1])]
        values = step.metrics | {"train_loss": step.train_loss, "episodes": step.episodes}
        values |= {f"best_{name}": value for name, value in best.metrics.items()}
        yield from (Metric(name, value, step.at, step.episodes) for name, value in values.items())


def _test_scores(search: Search) -> Iterable[Metric]:
    if winner := search.winner:
        yield from _final(winner.test, winner.at)


def _final(figures: dict[str, float], at: int, prefix: str = "") -> list[Metric]:
    return [Metric(prefix + name, value, at, 0) for name, value in without_margins(figures).items()]
