"""What the driver knows during one launch, and how it has workers do all model work outside the trials."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import ray

from tuning.cluster.nodes import Cluster, live_nodes
from tuning.cluster.plan import Plan
from tuning.cluster.probe import check_nodes
from tuning.cluster.remote import Call, run_calls
from tuning.cluster.shipping import Shipment
from tuning.driver.clock import Clock
from tuning.driver.signals import Interruption
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.record import Record, read_links
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.jobs import Job, run_job
from tuning.tasks.task import Task
from tuning.tracking.store import Store
from tuning.worker.rehearsal import Pace
from tuning.worker.worker import Worker, plan_for
from vhaf.encoder.source import ModelSource, resolve


@dataclass(frozen=True)
class Launch:
    task: Task
    folder: Folder
    cluster: Cluster
    pretrained: PretrainedModels
    heaviest: Sequence[Mapping[str, Any]]  # a configuration of each model that will run
    interruption: Interruption
    clock: Clock
    paces: Sequence[Pace] = ()  # of the `heaviest`, once they are rehearsed
    trains_alone: bool = False  # one trial at a time, for lack of time
    trials_per_gpu: int | None = None  # that its memory holds, once that is measured

    @classmethod
    def prepare(
        cls,
        task: Task,
        folder: Folder,
        cluster: Cluster,
        interruption: Interruption,
        find: Callable[[str], ModelSource] = resolve,
        studies: Sequence[Study] = (),
        clock: Clock | None = None,
    ) -> Self:
        """It checks all that it can, and writes nothing. Trials come from the `studies`, if any."""
        check_nodes(cluster, Plan.make(task.study, cluster, 0), folder)
        studies, clock = studies or [task.study], clock or Clock()
        pretrained = PretrainedModels.fetch(*studies, find=clock.stopped()(find))
        heaviest = {each["model"]: each for study in studies for each in pretrained.heaviest(study)}
        return cls(task, folder, cluster, pretrained, list(heaviest.values()), interruption, clock)

    @property
    def study(self) -> Study:
        return self.task.study

    @cached_property
    def encoders(self) -> list[str]:
        """Those that predict as fast as the study demands."""
        costs, limit = self.pretrained.costs, self.study.prediction_cost or math.inf
        return [name for name in self.study.choices("encoder") if costs[name] <= limit]

    @cached_property
    def plan(self) -> Plan:
        trainable = self.task.models_per_trial * self.pretrained.trainable_bytes
        return Plan.make(self.study, self.cluster, trainable, self.trials_per_gpu, alone=self.trains_alone)

    @cached_property
    def worker(self) -> Worker:
        """Ray must be running."""
        models = Shipment.of(self.pretrained.sources)
        return Worker(models.__getitem__, self.study.resources, self.plan, self.folder.patient())

    def run(self, record: Record, job: Job, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Any]]:
        """Each trial with the job's result for it, as it ends. The driver's own node may have no GPU."""

        def guard() -> None:
            self.interruption.check()
            record.guard()

        if not trials:
            return
        plan = max((plan_for(trial, self.plan) for trial in trials), key=lambda plan: plan.gpus)
        plan = plan.for_one_task(live_nodes()) if len(trials) == 1 else plan
        calls = [Call(partial(_as_granted, job, trial, self.worker, plan)) for trial in trials]
        for position, result in run_calls(calls, plan, self.study.resources.retries, guard):
            yield trials[position], result


def _as_granted(job: Job, trial: Trial, worker: Worker, plan: Plan) -> Any:
    """Its share may be larger than planned, and a trial that had a whole card may need one."""
    gpus = ray.get_runtime_context().get_assigned_resources().get("GPU", 0)
    return run_job(job, trial, replace(worker, plan=replace(plan, gpus=gpus)))


def store_for_launch(folder: Folder) -> Store:
    """An MLflow that has never answered this search is a mistake. One that has is only away."""
    recorded = read_links(folder).tracking_uri
    store = Store.in_use(recorded)
    if recorded != str(store):
        store.check()
    return store
