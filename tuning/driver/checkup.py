"""What `vhaf doctor` tries. One part's failure does not keep the others from being tried."""

import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import vhaf
from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.driver.launch import Launch
from tuning.driver.rehearsing import measured, rehearse_on_nodes
from tuning.driver.signals import Interruption
from tuning.record.entries import RecordedStep, Trial
from tuning.record.folder import Folder
from tuning.record.weights import read_weights, write_weights
from tuning.studies.study import Study
from tuning.tasks import task_type
from tuning.tasks.task import Task
from tuning.terminal import redact, say
from tuning.tracking.artifacts import RunArtifacts
from tuning.tracking.store import Store, explain
from tuning.worker.rehearsal import Rehearsal
from tuning.worker.worker import Run, Worker
from vhaf.compute import gpu
from vhaf.errors import VhafError
from vhaf.prediction.manifest import Provenance
from vhaf.storage import locked
from vhaf.training.steps import Step

_FILE, _USUAL_BYTES = "checkpoint-trial.bin", 2**24
_EXAMPLES = [
    {"text": "The soup was cold.", "labels": ["soup"]},
    {"text": "A kind waiter.", "labels": ["waiter"]},
]


@dataclass
class CheckResults:
    """Its fields are the keys of `--json`."""

    study: str
    cluster: str | None = None
    nodes: list[dict[str, Any]] = field(default_factory=list)
    gpus_per_trial: float | None = None
    storage: dict[str, Any] | None = None
    mlflow: dict[str, Any] | None = None
    problems: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {"ok": not self.problems, **asdict(self)}

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        try:
            yield
        except (VhafError, OSError) as error:
            self.problems.append(redact(str(error)))
            say(f"{name + ':':11}FAILED: {error}")


@dataclass(frozen=True)
class SavesAndPredicts:
    """It saves, resumes, exports and predicts, as a trial and its promotion will."""

    task: Task
    scratch: Folder

    def __call__(self, trial: Trial, worker: Worker, trainer: Run, step: Step) -> None:
        self._export_and_predict(trial, worker, trainer, step)
        name, size = f"{secrets.token_hex(4)}.safetensors", trial.params["episodes_per_update"]
        write_weights(self.scratch, name, trainer.state())
        expected = [trainer.train(size) for _ in range(2)]
        trainer.load_state(read_weights(self.scratch, name))
        self.scratch.delete(name)
        found = [trainer.train(size) for _ in range(2)]
        if not np.allclose(found, expected, rtol=0.02 if worker.hardware(trial).is_gpu else 0, atol=0):
            raise VhafError(f"its losses are {found} after a resume, and {expected} without one")

    def _export_and_predict(self, trial: Trial, worker: Worker, trainer: Run, step: Step) -> None:
        about = Provenance(seed=0, episodes=0, data_fingerprint="", classes=self.task.classes(), metrics={})
        trial = trial.but(steps=[RecordedStep(**step.model_dump(), at=0)])
        with tempfile.TemporaryDirectory(prefix="vhaf-doctor-") as scratch:
            self.task.export(trial, trainer.checkpoint(step), about, worker, Path(scratch, "model"))
            (answer,) = vhaf.load(Path(scratch, "model")).with_support(_EXAMPLES).predict(["Good soup."])
        if not all(0 <= score <= 1 for score in answer.scores.values()):
            raise VhafError(f"its exported model scores {answer.scores}")


def run_checks(
    name: str, study: Study, cluster: Cluster, folder: Folder, interruption: Interruption
) -> CheckResults:
    found, size = CheckResults(name, str(cluster)), _USUAL_BYTES
    say(f"Resources: {cluster}")
    with found.part("Nodes"):
        task = task_type(study).load(study).settled(on_gpus=Plan.make(study, cluster, 0).gpus > 0)
        launch = Launch.prepare(task, folder, cluster, interruption)
        size = max(launch.pretrained.trainable_bytes, 1)
        _try_nodes(launch, found)
    with folder.scratch() as scratch:
        with found.part("Storage"):
            found.storage = _try_storage(folder, scratch, size)
        with found.part("MLflow"):
            found.mlflow = _try_mlflow(Store.in_use(), scratch if found.storage else None)
    return found


def _try_nodes(launch: Launch, found: CheckResults) -> None:
    if not (launch.cluster.address or launch.plan.gpus) and (idle := gpu.idle_card()):
        say(f"           {idle}")
    launch.cluster.start()
    launch.interruption.listen()
    with launch.folder.scratch() as scratch:
        rehearsals = rehearse_on_nodes(launch, SavesAndPredicts(launch.task, scratch))
    found.nodes = [_describe(node, launch.study.kind.unit) for node in rehearsals]
    found.gpus_per_trial = measured(launch, rehearsals).plan.gpus


def _describe(node: Rehearsal, unit: str) -> dict[str, Any]:
    peak, total = node.peak_bytes / 1e9, node.total_bytes / 1e9
    say(f"Node:      {node.host}: {node.device}, {node.precision}; peak memory {peak:.1f} of {total:.0f} GB")
    for pace in node.paces:
        rate = f"{pace.episodes_per_second:.3g} {unit} a second"
        say(f"           {pace.model} trains at {rate}; it saves, resumes, exports and predicts")
    figures = {"peak_memory_gb": peak, "memory_gb": total, "out_of_memory": node.ran_out}
    return {"host": node.host, "device": node.device, "precision": node.precision, **figures} | {
        "models": list(map(asdict, node.paces))
    }


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _try_storage(folder: Folder, scratch: Folder, size: int) -> dict[str, Any]:
    """With a file as large as a checkpoint."""
    content = os.urandom(size)

    def write() -> None:
        with scratch.creating(_FILE) as path:
            path.write_bytes(content)

    writing, reading = _seconds(write), _seconds(lambda: scratch.read(_FILE))
    has_locks = False
    if scratch.on_disk:
        with locked(scratch.on_disk / "lock") as has_locks:
            pass
    rates = {"write_mb_per_second": size / 1e6 / writing, "read_mb_per_second": size / 1e6 / reading}
    guard = "a lock" if has_locks else "a lease"
    say(f"Storage:   {folder}: writes a checkpoint in {writing:.1f} s; {guard} keeps two searches apart")
    return {"location": str(folder), **rates, "has_locks": has_locks}


def _try_mlflow(store: Store, scratch: Folder | None) -> dict[str, Any]:
    with store.connected() as client:
        run = client.create_run(store.experiment_id(client), run_name="vhaf doctor").info
        try:
            client.log_metric(run.run_id, "works", 1)
            how = _try_checkpoint(store, run.artifact_uri, scratch) if scratch else None
        finally:
            client.set_terminated(run.run_id)
            client.delete_run(run.run_id)
    say(f"MLflow:    {store}: takes runs and metrics" + f"; checkpoints are {how}" * bool(how))
    return {"tracking_uri": str(store), "checkpoints": how}


def _try_checkpoint(store: Store, uri: str, scratch: Folder) -> str:
    try:
        artifacts = RunArtifacts(store, uri)
        how = artifacts.put_checkpoint(scratch, _FILE)
        artifacts.delete_checkpoints()
    except Exception as error:  # each kind of store has exceptions of its own
        size = f"{scratch.files()[_FILE] / 1e6:.0f} MB"
        raise VhafError(f"MLflow at {store} does not take a checkpoint of {size}: {explain(error)}") from None
    return how
