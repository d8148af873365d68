"""How a study's trials share a cluster."""

from dataclasses import dataclass, replace
from typing import Self

from tuning.cluster.nodes import Cluster, Node
from tuning.studies.study import Study
from vhaf.errors import InputError

DEFAULT_GPUS_PER_TRIAL = 0.5
_WORKER_BYTES = 1.5e9  # Python, PyTorch, activations and the frozen weights
_COPIES_OF_WEIGHTS = 5  # weights, gradients, two moments and the originals
_AUTOSCALED_TRIALS = 16


@dataclass(frozen=True)
class Plan:
    cpus: int
    gpus: float
    concurrent: int
    autoscaling: bool
    wait: float  # seconds for which to wait for resources

    @classmethod
    def make(cls, study: Study, cluster: Cluster, trainable_bytes: int) -> Self:
        asked = study.resources
        autoscaling = bool(cluster.address) and (
            cluster.is_managed if asked.autoscaling is None else asked.autoscaling
        )
        gpus = asked.gpus_per_trial
        if gpus is None:
            gpus = DEFAULT_GPUS_PER_TRIAL if cluster.gpus else 0
        smallest = cls(asked.cpus_per_trial or 1, gpus, 1, autoscaling, asked.wait)
        nodes = smallest.usable(cluster.nodes)
        if not nodes and not autoscaling:
            raise InputError(smallest._shortage(cluster))
        concurrent = asked.concurrent_trials
        if concurrent is None and autoscaling:
            concurrent = max(smallest.slots(nodes), _AUTOSCALED_TRIALS)
        elif concurrent is None:
            each = _WORKER_BYTES + _COPIES_OF_WEIGHTS * trainable_bytes + asked.cache_gb * 1e9
            concurrent = sum(min(smallest.slots([node]), max(1, int(node.memory // each))) for node in nodes)
        concurrent = min(concurrent, study.budget.trials)
        cpus = smallest.cpus
        if not (asked.cpus_per_trial or gpus or autoscaling):
            # The most threads for each trial that still leave room for all of them.
            wanted = min(concurrent, smallest.slots(nodes))
            cpus = max(
                count
                for count in range(1, int(max(node.cpus for node in nodes)) + 1)
                if sum(node.cpus // count for node in nodes) >= wanted
            )
        return cls(cpus, gpus, concurrent, autoscaling, asked.wait)

    def slots(self, nodes: list[Node]) -> int:
        """How many trials these nodes can run at once."""

        def on(node: Node) -> float:
            by_cpus = node.cpus // self.cpus
            return min(by_cpus, node.gpus * int(1 / self.gpus + 1e-6)) if self.gpus else by_cpus

        return int(sum(map(on, nodes)))

    def usable(self, nodes: list[Node]) -> list[Node]:
        return [node for node in nodes if self.slots([node])]

    def live_limit(self, nodes: list[Node]) -> int:
        """Waiting trials make an autoscaler add nodes. Elsewhere they would only be chosen too early."""
        return self.concurrent if self.autoscaling else max(1, min(self.concurrent, self.slots(nodes)))

    def for_one_task(self, nodes: list[Node]) -> Self:
        """On one machine, a task that runs alone gets the cores that the trials had between them."""
        if self.gpus or len(nodes) != 1:
            return self
        return replace(self, cpus=self.cpus * min(self.live_limit(nodes), self.slots(nodes) or 1))

    @property
    def need(self) -> str:
        cpus = f"{self.cpus} CPU{'s' * (self.cpus > 1)}"
        return f"{self.gpus:g} GPU and {cpus}" if self.gpus else cpus

    def _shortage(self, cluster: Cluster) -> str:
        if self.gpus and not cluster.gpus:
            remedy = "resources.gpus_per_trial", "add a GPU node, or use the CPU with --set gpus_per_trial=0"
        else:
            remedy = "resources.cpus_per_trial", "lower it, or add a larger node"
        later = "; if nodes are still to come, --set autoscaling=true" if cluster.address else ""
        return f"{remedy[0]}: a trial needs {self.need}, which {cluster} cannot give; {remedy[1]}{later}"
