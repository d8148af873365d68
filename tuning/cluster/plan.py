"""How a study's trials share a cluster."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from tuning.cluster.nodes import GPU_TYPE, Cluster, Node
from tuning.studies.study import Study
from vhaf.data.notes import counted
from vhaf.errors import InputError

MOST_TRIALS_PER_GPU = 4
_WORKER_BYTES = 1.5e9  # Python, PyTorch, activations and the frozen weights
_COPIES_OF_WEIGHTS = 9  # weights, gradients, two moments and the originals, and four that are being saved
_TRIALS_IF_NODES_COME = 16


@dataclass(frozen=True)
class Plan:
    cpus: int
    gpus: float  # the least; a trial gets more where a card would idle
    concurrent: int
    autoscaling: bool
    wait: float  # seconds for which to wait for resources
    gpu_type: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    awaits_measurement: bool = False  # then it has whole GPUs, until a trial's memory is known
    trial_bytes: float = 1  # of a node's memory

    @classmethod
    def make(
        cls,
        study: Study,
        cluster: Cluster,
        trainable_bytes: int,
        fit_on_gpu: int | None = None,
        *,
        alone: bool = False,
    ) -> Self:
        """`fit_on_gpu` is how many trials the smallest GPU's memory was measured to hold."""
        asked, autoscaling = study.resources, cluster.grows(study.resources.autoscaling)
        share = asked.gpus_per_trial
        if share is None:
            share = "fit" if asked.gpu_type or cluster.offers_gpus(asked.autoscaling) else 0
        plan = cls(asked.cpus_per_trial or 1, 1 if share == "fit" else share, 1, autoscaling, asked.wait)
        if cluster.address:  # one machine leaves nothing to choose from
            plan = replace(plan, gpu_type=asked.gpu_type if share else None, labels=asked.node_labels)
        nodes = plan.usable(cluster.nodes)
        if not (nodes or autoscaling):
            raise InputError(plan._shortage(cluster))
        concurrent = min(asked.concurrent_trials or study.budget.trials, 1 if alone else study.budget.trials)
        if share == "fit":
            # Sharing slows each trial, so it is only for trials that would otherwise wait.
            crowding = math.ceil(concurrent / max(1, sum(node.gpus for node in nodes)))
            sharing = max(1, min(fit_on_gpu or 1, crowding, MOST_TRIALS_PER_GPU))
            plan = replace(plan, gpus=one_in(sharing), awaits_measurement=fit_on_gpu is None)
        if asked.concurrent_trials is None:
            each = _WORKER_BYTES + _COPIES_OF_WEIGHTS * trainable_bytes + asked.cache_gb * 1e9
            plan = replace(plan, concurrent=concurrent, trial_bytes=each)
            may_come = autoscaling or bool(share and cluster.address)  # a GPU node may also join late
            concurrent = min(concurrent, max(plan.room(nodes), _TRIALS_IF_NODES_COME * may_come))
        if not (asked.cpus_per_trial or share or autoscaling):
            plan = replace(plan, cpus=_most_threads(nodes, min(concurrent, plan.slots(nodes))))
        return replace(plan, concurrent=concurrent)

    def slots(self, nodes: list[Node]) -> int:
        """How many trials these nodes can run at once."""

        def on(node: Node) -> float:
            if self.gpu_type not in (None, node.gpu_type) or not self.labels.items() <= node.labels.items():
                return 0
            by_cpus = node.cpus // self.cpus
            return min(by_cpus, node.gpus * int(1 / self.gpus + 1e-6)) if self.gpus else by_cpus

        return int(sum(map(on, nodes)))

    def usable(self, nodes: list[Node]) -> list[Node]:
        return [node for node in nodes if self.slots([node])]

    def room(self, nodes: list[Node]) -> int:
        """For live trials. More would only wait, and be chosen before their time."""
        fitting = (min(self.slots([node]), max(1, int(node.memory // self.trial_bytes))) for node in nodes)
        return max(1, min(self.concurrent, sum(fitting)))

    def live_limit(self, nodes: list[Node]) -> int:
        """Once an autoscaler has added what it is asked for."""
        return self.concurrent if self.autoscaling else self.room(nodes)

    def for_one_task(self, nodes: list[Node]) -> Self:
        """On one machine, a task that runs alone gets the cores that the trials had between them."""
        if self.gpus or len(nodes) != 1:
            return self
        return replace(self, cpus=self.cpus * self.room(nodes))

    def with_whole_gpu(self) -> Self:
        return replace(self, gpus=math.ceil(self.gpus))

    @property
    def custom_resources(self) -> dict[str, float]:
        """Unlike the label of the same meaning, this is understood by both of Ray's autoscalers."""
        return {GPU_TYPE + self.gpu_type: 0.001} if self.gpu_type else {}

    @property
    def need(self) -> str:
        cpus = counted(self.cpus, "CPU")
        gpus = " ".join(filter(None, (f"{self.gpus:g}", self.gpu_type, "GPU and ")))
        labels = ", ".join(f"{key}={value}" for key, value in self.labels.items())
        return gpus * (self.gpus > 0) + cpus + f" on a node with {labels}" * bool(labels)

    def _shortage(self, cluster: Cluster) -> str:
        gpu_types = sorted({node.gpu_type for node in cluster.nodes if node.gpu_type})
        if self.gpus and not cluster.gpus:
            setting, remedy = "gpus_per_trial", "add a GPU node, or use the CPU with --set gpus_per_trial=0"
        elif self.gpu_type not in (None, *gpu_types):
            setting, remedy = "gpu_type", f"its GPUs are {', '.join(gpu_types) or 'of no known type'}"
        elif replace(self, labels={}).usable(cluster.nodes):
            setting, remedy = "node_labels", "`ray list nodes --detail` shows the labels that it has"
        else:
            setting, remedy = "cpus_per_trial", "lower it, or add a larger node"
        may_come = cluster.address and not self.autoscaling
        later = "; if nodes are still to come, --set autoscaling=true" if may_come else ""
        return f"resources.{setting}: a trial needs {self.need}, which {cluster} cannot give; {remedy}{later}"


def one_in(count: int) -> float:
    """The share of which so many fit on a GPU."""
    return 100 // count / 100


def _most_threads(nodes: list[Node], trials: int) -> int:
    """For each trial, so that there is still room for all."""
    counts = range(1, int(max(node.cpus for node in nodes)) + 1)
    return max(count for count in counts if sum(node.cpus // count for node in nodes) >= trials)
