"""`make cluster`: one user's search on separate hosts, through lost links, lost workers and a lost head."""

import json
import os
import re
import shlex
import shutil
import time
from contextlib import closing, contextmanager
from importlib.util import find_spec

import pytest
import torch

import vhaf
from tests.cluster.deployment import HOSTS, Deployment, copy_project, postgres_programs
from tests.cluster.hosts import HOME, Network, has_empty_network
from tests.tuning.launching import tiny_own_study, wait_until
from tests.tuning.records import assert_mirrored
from tests.vhaf.training.cases import order_rows, write_csv
from tuning.record.contents import download_model, written_files
from tuning.record.folder import Folder
from tuning.record.record import BEST, Record, trial_folder
from tuning.record.weights import read_weights
from tuning.tasks.own import OwnTask
from tuning.worker.worker import Worker
from vhaf.encoder.source import resolve

TRIALS, EPISODES_PER_STEP, CHECKOUT = 4, 8, f"{HOME}/vhaf"
BROWSE = """
import sys
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.internal"
    page = playwright.chromium.launch(executable_path=sys.argv[1], args=[rules]).new_page()
    page.set_default_timeout(300_000)
    page.goto(sys.argv[2])
    page.get_by_text("★").first.wait_for()
    page.screenshot(path="mlflow.png")
    print(page.inner_text("body"))"""


@pytest.fixture
def deployment(tmp_path):
    needs = {name: shutil.which(name) for name in ("ip", "nsenter", "weed", "chromium")}
    needs |= {"root": os.geteuid() == 0, "PostgreSQL": postgres_programs(), "psycopg2": find_spec("psycopg2")}
    if missing := [name for name, found in needs.items() if not found]:
        pytest.skip(f"separate hosts need {', '.join(missing)}")
    if not has_empty_network():
        pytest.skip("separate hosts need a network of their own, which `make cluster` asks the system for")
    with closing(Network(tmp_path, HOSTS)) as network:
        yield Deployment(network)


class User:
    """They work in a checkout that holds their study, their sentences and their encoder."""

    def __init__(self, laptop, encoder):
        self.laptop, self.checkout = laptop, laptop.path(CHECKOUT)
        copy_project(self.checkout)
        shutil.copytree(encoder, self.checkout / "encoder")
        write_csv(self.checkout / "reviews.csv", order_rows(150))
        study = tiny_own_study("encoder", "reviews.csv") | {
            "ships": "trained",
            "budget": {"trials": TRIALS},
            "resources": {"precision": "float32"},
            "asha": {"episodes_per_step": EPISODES_PER_STEP, "min_steps": 4, "max_steps": 4, "reduction": 2},
        }
        (self.checkout / "study.yaml").write_text(json.dumps(study))

    def submit(self, *command):
        return self.laptop.start("ray", "job", "submit", "--working-dir", ".", "--", *command, cwd=CHECKOUT)


class Search:
    """It is watched through the bucket, and its trials are let through a step at a time."""

    def __init__(self, user, storage):
        self._user, self._storage, self.seen = user, storage, []
        self.submit()

    def submit(self):
        self.job = self._user.submit("python", "tuning/search.py", "study.yaml")

    def record(self):
        (folder,) = self._storage.folders()
        return Record.open(folder)

    @contextmanager
    def losing(self, worker):
        """Around a fault, and until the driver has noticed."""
        trial, known = self.held_on(worker), len(self.job.output)
        yield trial
        self.job.wait_for(lambda: f"Trial {trial.number} lost its worker" in self.job.output[known:])

    def held_on(self, worker):
        """The trial that waits there for its next step, once the record has all of its earlier ones."""
        self.job.wait_for(lambda: len(arrivals(worker)) > permits(worker))
        number, steps = arrivals(worker)[-1]

        def recorded():
            time.sleep(0.5)
            return [
                each for each in self.record().trials if (each.number, len(each.steps)) == (number, steps)
            ]

        self.seen += self.job.wait_for(recorded)
        return self.seen[-1]

    def advance(self, worker, steps=1):
        permit(worker, steps)
        return self.held_on(worker)


def arrivals(worker):
    """(trial, its steps so far) for each step that the worker was given."""
    return [tuple(map(int, line.split())) for line in (worker.cwd / "arrivals").read_text().split("\n")[:-1]]


def permits(worker):
    return int((worker.cwd / "permits").read_text() or 0)


def permit(worker, steps):
    (worker.cwd / "permits").write_text(str(permits(worker) + steps))


def check_doctor(user):
    output = user.submit("python", "-m", "tuning", "doctor", "study.yaml").finish()
    assert "3 nodes, 2 CPUs, 2 GPUs" in output
    assert re.search("Node: +gpu-[ab]", output)
    assert "All is well" in output


def lose_route_to_bucket(search, worker, address):
    """Before its first step, when it has no open connection that would simply wait."""
    trial = search.held_on(worker)
    worker.run("ip", "route", "add", "unreachable", address)
    permit(worker, 1)
    time.sleep(10)
    worker.run("ip", "route", "delete", "unreachable", address)
    assert search.held_on(worker).number == trial.number


def lose_link_briefly(search, worker):
    """For too long to keep its connections, and too short for Ray to give it up."""
    trial = search.held_on(worker)
    worker.unplug()
    permit(worker, 1)
    time.sleep(25)
    worker.plug_in()
    signs = f"Trial {trial.number} (lost its worker|at {trial.episodes + EPISODES_PER_STEP} batches)"
    wait_until(lambda: re.search(signs, search.job.output), 150, lambda: search.job.output)
    assert search.held_on(worker).number == trial.number


def lose_link_until_given_up(search, worker):
    """Its Ray ends when it learns of that, but it may first write what it has trained."""
    with search.losing(worker):
        worker.unplug()
        permit(worker, 1)
    worker.plug_in()


def replace_dead_worker(search, dead, join):
    with search.losing(dead) as trial:
        dead.power_off()
    late = join()
    assert search.held_on(late).steps == trial.steps
    assert search.advance(late).hardware.startswith(late.name)
    return late


def replace_head(search, deployment, user, head, survivor):
    """The old head's last worker trains one more step, and writes it into the bucket."""
    while not (any(trial.has_ended for trial in search.record().trials) and search.held_on(survivor).steps):
        search.advance(survivor)
    trial = search.held_on(survivor)
    search.seen += [each for each in search.record().trials if each.has_ended]
    head.power_off()
    permit(survivor, 1)
    search.job.process.kill()
    head = deployment.head("new-head")
    user.laptop.environment["RAY_API_SERVER_ADDRESS"] = f"http://{head.name}:8265"
    permit(worker := deployment.worker("gpu-d", head), 1000)
    search.submit()
    output = search.job.finish()
    assert f"Trial {trial.number} goes on from {trial.episodes} batches" in output
    return worker, output


def check_nothing_is_lost_or_doubled(search, workers, deployment):
    record = search.record()
    assert record.search.state == "finished"
    assert len({str(trial.params) for trial in record.searched}) == len(record.searched) == TRIALS
    assert {trial.state for trial in record.trials} <= {"finished", "pruned"}
    for earlier in search.seen:
        times = [step.at for step in record.trial(earlier.number).steps]
        assert times[: len(earlier.steps)] == [step.at for step in earlier.steps]
    begun = [each for worker in workers for each in arrivals(worker)]
    assert set(begun) == {(trial.number, at) for trial in record.searched for at in range(len(trial.steps))}
    assert len(begun) - len(set(begun)) in (3, 4), "a fault costs at most the step that it met"
    assert sorted(record.folder.files()) == sorted(written_files(record))
    assert not [name for trial in record.trials for name in record.strays(trial)]
    assert_mirrored(record, f"http://{deployment.mlflow_address}")


def check_as_if_uninterrupted(record, user):
    """Every loss, every score and the checkpoint. The calibration's last bit depends on the BLAS in use."""
    torch.set_num_threads(1)
    study = record.study.but(data=str(user.checkout / "reviews.csv"), resources={"precision": "float32"})
    worker = Worker(lambda name: resolve(str(user.checkout / name)), study.resources)
    training = OwnTask.load(study).training
    for trial in record.searched:
        trainer = training.trainer(trial, worker)
        for recorded in trial.steps:
            step = training.step(trainer, study.asha.episodes_per_step)
            assert (step.train_loss, step.figures()) == (recorded.train_loss, recorded.figures())
            if name := recorded.checkpoint:
                weights = read_weights(trial_folder(record.folder, trial.number), name)
                torch.testing.assert_close(weights, trainer.checkpoint(step), rtol=0, atol=1e-12)


def check_mlflow_page(user, ending, record):
    page = user.laptop.run(
        "python", "-c", BROWSE, shutil.which("chromium"), re.search(r"Runs: +(.*)", ending)[1]
    )
    assert f"{len(record.trials)} matching runs" in page


def check_promotion(user, ending, record):
    """By the very command that the search ends with."""
    promoted = user.laptop.run(*shlex.split(re.search("reaches that folder: (.*)", ending)[1]))
    assert "models:/vhaf@champion is now version 1" in promoted
    texts = [text for text, _ in order_rows(10, seed=1)]
    (user.laptop.cwd / "new.txt").write_text("\n".join(texts))
    printed = user.laptop.run("vhaf", "predict", "models:/vhaf@champion", "new.txt", "--json")
    answers = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    download_model(record.folder / BEST, winner := user.laptop.disk / "winner")
    for answer, expected in zip(answers, vhaf.load(winner).predict(texts), strict=True):
        assert answer["scores"] == pytest.approx(expected.scores, abs=1e-3)


@pytest.mark.long
def test_a_users_search_outlives_its_links_its_workers_and_its_head(deployment, tiny_bert):
    """One story, because a cluster is slow to start."""
    head = deployment.head("head")
    a, b = (deployment.worker(name, head) for name in ("gpu-a", "gpu-b"))
    user = User(deployment.laptop(head), tiny_bert)
    check_doctor(user)

    search = Search(user, Folder.at(deployment.bucket.uri("team")))
    search.held_on(a)
    lose_route_to_bucket(search, b, deployment.bucket.address)
    search.advance(a)
    lose_link_briefly(search, a)
    c = replace_dead_worker(search, a, lambda: deployment.worker("gpu-c", head, link="2mbit"))
    lose_link_until_given_up(search, b)
    d, ending = replace_head(search, deployment, user, head, survivor=c)

    check_nothing_is_lost_or_doubled(search, [a, b, c, d], deployment)
    check_as_if_uninterrupted(record := search.record(), user)
    check_mlflow_page(user, ending, record)
    check_promotion(user, ending, record)
