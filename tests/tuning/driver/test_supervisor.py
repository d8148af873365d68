"""The driver's decisions, with the test in the place of Tune's loop and of the workers."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ray.tune.search import Searcher

from tests.tuning.records import make_record, make_trial
from tuning.cluster.nodes import Node
from tuning.cluster.plan import Plan
from tuning.driver.clock import Clock
from tuning.driver.progress import Progress
from tuning.driver.recorder import Recorder
from tuning.driver.sampler import Sampler
from tuning.driver.signals import Interruption
from tuning.driver.supervisor import Halt, Supervisor, TrialQueue
from tuning.driver.time_budget import TimeBudget
from tuning.record.folder import Folder
from tuning.record.record import trial_folder
from tuning.studies.study import Study
from tuning.worker.trial import Report
from vhaf.models.config import BERT_BASE

ONE_CPU = Plan(cpus=1, gpus=0, concurrent=1, autoscaling=False, wait=60)
GROWING = Plan(cpus=1, gpus=0.25, concurrent=16, autoscaling=True, wait=60)


class Loop:
    def __init__(self, folder, plan=ONE_CPU, **budget):
        asha, space = {"episodes_per_step": 10, "max_steps": 2}, {"lr": {"log": [1e-5, 1e-3]}}
        study = Study.parse({"budget": budget, "asha": asha, "space": space})
        self.record, self.errors = make_record(Folder.at(folder), study), folder / "errors.txt"
        self.clock = Clock()
        task = SimpleNamespace(floors=lambda _: None)
        launch = SimpleNamespace(study=study, plan=plan, interruption=Interruption(), clock=self.clock)
        launch.task, launch.encoders = task, [BERT_BASE]
        queue = TrialQueue([], Sampler(study, {BERT_BASE: 12}))
        self.recorder = Recorder(self.record)
        self.supervisor = Supervisor(
            launch, self.record, queue, Progress(study, every_step=True), self.recorder
        )

    def start(self, *, has_worker=True):
        if (config := self.supervisor.next_config()) in (None, Searcher.FINISHED):
            return config
        running = Mock(config=config, error_file=self.errors, num_failures=2)
        self.supervisor.scheduler.on_trial_add(None, running)
        if has_worker:
            self.supervisor.on_trial_start(0, [], running)
        else:
            running.status = running.PENDING
        return running

    def withdrawn(self):
        self.supervisor.scheduler.choose_trial_to_run(controller := Mock(_staged_trials=()))
        return [call.args[0] for call in controller.stop_trial.call_args_list]

    def report(self, running, aucs=(), *, is_written=True, wants_restart=False, **changes):
        trial = running.config["start"].trial.but(steps=make_trial(0, aucs).steps, **changes)
        for name in trial.files if is_written else ():
            trial_folder(self.record.folder, trial.number).write(name, b"")
        result = {"report": Report(trial, wants_restart=wants_restart), "done": trial.has_ended}
        if aucs and not (wants_restart or trial.has_ended):
            scores = {"episodes": trial.episodes, "score": aucs[-1], "best_score": max(aucs)}
            result["done"] = (
                self.supervisor.scheduler.on_trial_result(None, running, result | scores) == "STOP"
            )
        self.supervisor.on_trial_result(0, [], running, result)

    def states(self):
        self.recorder.close()
        return [trial.state for trial in self.record.trials]


@pytest.fixture(autouse=True)
def nodes(monkeypatch):
    listed = []
    monkeypatch.setattr("tuning.driver.supervisor.live_nodes", lambda: listed)
    monkeypatch.setattr("tuning.driver.supervisor._RECOUNT_SECONDS", 0)
    return listed


@pytest.fixture
def asked(monkeypatch):
    """The GPUs of each task that waits for the autoscaler."""
    waiting, ray = [], Mock()
    ray.remote().options = lambda num_gpus, **_: Mock(remote=lambda: waiting.append(num_gpus) or num_gpus)
    ray.wait, ray.cancel = lambda tasks, **_: ([], tasks), waiting.remove
    monkeypatch.setattr("tuning.cluster.remote.ray", ray)
    return waiting


def test_trials_finish_are_pruned_or_fail_one_at_a_time_until_the_budget_ends(tmp_path):
    loop = Loop(tmp_path, trials=4)
    loop.report(first := loop.start(), [0.9])
    assert loop.start() is None
    loop.report(first, [0.9, 0.95], state="finished")
    loop.report(loop.start(), [0.3])
    loop.report(loop.start(), state="failed", error="a bug")
    loop.report(loop.start(), state="diverged", error="not finite")
    assert loop.start() == Searcher.FINISHED
    assert loop.states() == ["finished", "pruned", "failed", "diverged"]


def test_a_flat_start_or_a_breakthrough_never_ends_a_timed_search(tmp_path, monkeypatch):
    monkeypatch.setattr(TimeBudget, "_needed", lambda *_: 1)
    loop = Loop(tmp_path, trials=20, time="1h")
    for score in [0.60, 0.61, 0.60, 0.62, 0.61, 0.85] * 3:
        loop.report(loop.start(), [score, score], state="finished")
    assert loop.start().config["number"] == 18
    assert loop.states()[-1] == "running"


def test_a_search_whose_first_four_trials_fail_is_halted(tmp_path):
    loop = Loop(tmp_path, trials=50)
    for _ in range(3):
        loop.report(loop.start(), state="failed", error="a bug")
    with pytest.raises(Halt, match=r"all 4 trials failed.*a bug"):
        loop.report(loop.start(), state="failed", error="a bug")
    assert loop.states() == ["failed"] * 4


def test_a_trial_that_runs_out_of_memory_comes_again_before_any_new_one(tmp_path):
    loop = Loop(tmp_path, trials=5)
    loop.report(loop.start(), [0.9], wants_restart=True, ran_out=1)
    again = loop.start().config["start"].trial
    assert (again.number, again.ran_out, again.episodes, loop.states()) == (0, 1, 10, ["running"])


def test_a_dead_workers_unwritten_step_is_taken_back_and_its_last_death_is_recorded(tmp_path):
    loop = Loop(tmp_path, trials=5)
    loop.report(running := loop.start(), [0.9], is_written=False)
    loop.errors.write_text("Failure # 1 (now)\nray.exceptions.ActorDiedError: killed")
    loop.supervisor.on_trial_recover(0, [], running)
    assert running.config["start"].trial.episodes == 0
    loop.supervisor.on_trial_error(0, [], running)
    assert loop.states() == ["failed"]
    assert "its worker died 2 times: ray.exceptions.ActorDiedError" in loop.record.trial(0).error


def test_the_time_budget_pauses_a_trial_and_starts_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(TimeBudget, "_step", lambda *_: 1)
    monkeypatch.setattr(TimeBudget, "_closing", lambda *_: 10)
    loop = Loop(tmp_path, trials=5, time="1m")
    running = loop.start()
    loop.clock.add(50)
    loop.report(running, [0.9])
    assert (loop.start(), loop.supervisor.end, loop.states()) == (Searcher.FINISHED, "time", ["paused"])


def test_a_trial_that_waits_for_a_worker_past_the_time_makes_no_step(tmp_path, monkeypatch, nodes):
    monkeypatch.setattr(TimeBudget, "_step", lambda *_: 1)
    monkeypatch.setattr(TimeBudget, "_closing", lambda *_: 10)
    nodes.append(Node("", "", 2, 0, 1e10))
    loop = Loop(tmp_path, replace(ONE_CPU, concurrent=2), trials=5, time="1m")
    running, queued = loop.start(), loop.start(has_worker=False)
    assert loop.withdrawn() == []
    loop.clock.add(50)
    loop.report(running, [0.9])
    assert loop.withdrawn() == [queued]
    assert (loop.start(), loop.states()) == (Searcher.FINISHED, ["paused", "paused"])


def test_trials_are_chosen_for_the_gpus_that_are_there_while_more_are_asked_for(tmp_path, nodes, asked):
    nodes.append(Node("", "", 4, 1, 1e10))
    loop = Loop(tmp_path, GROWING, trials=64)
    assert [each.config["start"].gpus for each in iter(loop.start, None)] == [0.25] * 4
    assert asked == [1] * 15
    nodes *= 8
    loop.supervisor.on_step_end(0, [])
    assert [each.config["start"].gpus for each in iter(loop.start, None)] == [0.5] * 12
    assert asked == [1] * 8
    loop.supervisor.ask_for_no_nodes()
    assert (asked, len(loop.states())) == ([], 16)


def test_a_trial_that_waits_for_a_card_that_is_gone_takes_a_share_of_another(tmp_path, nodes):
    nodes += [Node("", "", 4, 1, 1e10)] * 2
    loop = Loop(tmp_path, replace(GROWING, autoscaling=False), trials=2)
    queued = loop.start(has_worker=False)
    assert (queued.config["start"].gpus, loop.withdrawn()) == (1, [])
    nodes.pop()
    loop.supervisor.on_step_end(0, [])
    assert loop.withdrawn() == [queued]
    again = loop.start().config["start"]
    assert (again.trial.number, again.gpus, loop.states()) == (0, 0.25, ["running"])


def test_a_whole_card_that_other_jobs_never_free_is_given_up_for_a_share(tmp_path, nodes, monkeypatch):
    nodes += [Node("", "", 4, 1, 1e10)] * 2
    loop = Loop(tmp_path, replace(GROWING, autoscaling=False), trials=2)
    queued = loop.start(has_worker=False)
    assert (queued.config["start"].gpus, loop.withdrawn()) == (1, [])
    monkeypatch.setattr("tuning.cluster.cards._PATIENCE_SECONDS", 0)
    assert loop.withdrawn() == [queued]
    assert [each.config["start"].gpus for each in iter(loop.start, None)] == [0.25, 0.25]
    assert loop.states() == ["running"] * 2
