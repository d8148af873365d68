import time
from dataclasses import replace
from types import SimpleNamespace

from benchmarks.simulated_gpu import Meter
from tests.tuning.launching import tiny_own_study
from tests.vhaf.training.cases import order_rows, write_csv
from tuning.cluster.nodes import Cluster, Node
from tuning.driver import rehearsing
from tuning.driver.launch import Launch
from tuning.driver.signals import Interruption
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.studies.study import Study
from tuning.tasks import task_type
from tuning.worker.worker import Worker
from vhaf.compute import memory

NODE = Node("", "", 1, 0, 1e10)


def launch_in_folds(encoder, folder):
    written = tiny_own_study(encoder, write_csv(folder / "rows.csv", order_rows(150)))
    written["space"] |= {"m": 0, "frozen_layers": 0, "batch_rows": 2}
    study = Study.parse(written | {"asha": {"episodes_per_step": 2, "max_steps": 1}})
    task = task_type(study).load(study).settled()
    return Launch.prepare(task, Folder.at(folder / "search"), Cluster(None, [NODE]), Interruption())


def test_the_memory_estimate_covers_a_trial_with_all_its_folds(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    launch = launch_in_folds(tiny_bert, tmp_path)
    with Meter("cpu") as rehearsed:
        monkeypatch.setattr(memory, "peak_bytes", lambda hardware: rehearsed.peak)
        (found,) = rehearsing.rehearse_for_launch(launch)
    training, worker = launch.task.training, Worker(launch.pretrained.sources.get, launch.study.resources)
    with Meter("cpu") as measured:
        trainer = training.trainer(Trial(number=0, params=launch.heaviest[0], started=0), worker)
        trainer.checkpoint(step := training.step(trainer, 6))
    assert (launch.task.models_per_trial, step.folds_left) == (3, 0)
    assert measured.peak < found.needed_bytes(0) - memory.CONTEXT_BYTES < 1.5 * measured.peak


def test_the_wait_for_a_first_node_is_not_counted_and_its_rehearsal_is(tiny_bert, tmp_path, monkeypatch):
    launch = replace(
        launch_in_folds(tiny_bert, tmp_path), cluster=Cluster("head:6379", [], has_autoscaler=True)
    )
    nodes, now = [], [time.monotonic()]

    def run_calls(calls, *_):
        now[0] += 7 if nodes else 300
        nodes.append(NODE)
        return enumerate(calls)

    monkeypatch.setattr(Launch, "worker", None)
    monkeypatch.setattr(rehearsing, "live_nodes", lambda: nodes)
    monkeypatch.setattr(rehearsing, "run_calls", run_calls)
    monkeypatch.setattr("tuning.driver.clock.time", SimpleNamespace(monotonic=lambda: now[0]))
    before = launch.clock.seconds
    rehearsing.rehearse_for_launch(launch)
    assert round(launch.clock.seconds - before) == 7
