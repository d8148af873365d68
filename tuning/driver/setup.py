"""All that is settled and checked before a launch writes anything."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.cluster.probe import check_nodes
from tuning.driver.signals import Interruption
from tuning.record.folder import Folder
from tuning.record.record import read_links
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.tracking.store import Store
from vhaf.encoder.source import ModelSource, resolve


@dataclass(frozen=True)
class Setup:
    task: Task
    folder: Folder
    cluster: Cluster
    pretrained: PretrainedModels
    heaviest: Sequence[Mapping[str, Any]]  # a configuration of each model that will run
    interruption: Interruption

    @classmethod
    def prepare(
        cls,
        task: Task,
        folder: Folder,
        cluster: Cluster,
        interruption: Interruption,
        find: Callable[[str], ModelSource] = resolve,
        studies: Sequence[Study] = (),
    ) -> Self:
        """`studies` are those whose spaces the trials come from, if not the task's own."""
        check_nodes(cluster, Plan.make(task.study, cluster, 0), folder)
        pretrained = PretrainedModels.fetch(*studies or [task.study], find=find)
        heaviest = {
            each["model"]: each for study in studies or [task.study] for each in pretrained.heaviest(study)
        }
        return cls(task, folder, cluster, pretrained, list(heaviest.values()), interruption)

    @property
    def study(self) -> Study:
        return self.task.study

    def plan(self, fit_on_gpu: int | None = None) -> Plan:
        trainable = self.task.models_per_trial * self.pretrained.trainable_bytes
        return Plan.make(self.study, self.cluster, trainable, fit_on_gpu)


def store_for_launch(folder: Folder) -> Store:
    """An MLflow that has never answered this search is a mistake. One that has is only away."""
    recorded = read_links(folder).tracking_uri
    store = Store.in_use(recorded)
    if recorded != str(store):
        store.check()
    return store
