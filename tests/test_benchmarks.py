"""Every benchmark runs, on inputs so small that its figures mean nothing."""

import json
import os
import subprocess
import sys

import pytest

from tests.tuning.launching import ROOT
from tests.vhaf.helpers import MINILM, build_detector
from vhaf.data.dataset import SAMPLE
from vhaf.prediction.manifest import Provenance
from vhaf.prediction.model_folder import save_model

ON_RAY = "--set=encoder={bert} --set=frozen_layers=1 --set=d3=8"
QUICK = {
    "data_loading.py": "--sentences 3000 --formats csv",
    "decision_rule.py": "{model} {shared}/data --draws 1 --queries 20",
    "everyday_use.py": "{model} {sample}/val.jsonl --parts reviews names",
    "search_efficiency.py": "{curves}/nlupp-banking.parquet {curves}/nlupp-hotels.parquet --seeds 1 --json",
    "stated_confidence.py": "jackknife --rows 60 --classes 3 --worlds 1 --draws 1",
    "threshold_cost.py": f"quick {ON_RAY} --set=m=0 --set=episodes_per_step=2 --set=val_episodes=2 --steps 1",
}
SLOW = {
    "batch_cost.py": "--encoder {bert} --batches 2 --against .",
    "card_sharing.py": "--encoder {bert} --cpu --seconds 0.2",
    "gpu_acceptance.py": "--cpu",
    "folder_prediction.py": "{fitted} --rows 50 --cores 1",
    "prediction.py": "{model} {sample}/test.jsonl --sentences 20 40",
    "serving.py": "{model} {sample}/test.jsonl --support {sample}/val.jsonl --clients 2 --seconds 0.2",
    "scale.py": f"--trials 5 {ON_RAY} --json",
    "checkpoints.py": f"waiting {ON_RAY} --step-seconds 0.05 --json",
    "trial_speed.py": "--random --encoder {bert} --models vhaf --json",
}
IMPORTED = {
    "gpu_start.py",
    "plain_procedure.py",
    "random_inputs.py",
    "simulated_gpu.py",
    "stand_in_trials.py",
}


def run(*command):
    done = subprocess.run(
        [sys.executable, *map(str, command)],
        cwd=ROOT,
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    assert any(character.isdigit() for character in done.stdout)
    return done.stdout


@pytest.fixture(scope="module")
def inputs(tiny_bert, fitted_model, tmp_path_factory):
    model = tmp_path_factory.mktemp("benchmarked")
    save_model(
        build_detector(tiny_bert),
        Provenance(seed=0, episodes=0, data_fingerprint="", classes={}, metrics={}),
        model,
    )
    return {
        "bert": tiny_bert,
        "model": model,
        "fitted": fitted_model,
        "sample": SAMPLE,
        "curves": ROOT / "benchmarks" / "curves",
    }


def test_no_benchmark_is_left_out():
    assert {path.name for path in ROOT.glob("benchmarks/*.py")} == {*QUICK, *SLOW, *IMPORTED}


@pytest.mark.parametrize("script", [*QUICK, *(pytest.param(each, marks=pytest.mark.long) for each in SLOW)])
def test_it_runs(script, inputs, request):
    if "{shared}" in (QUICK | SLOW)[script]:
        inputs = inputs | {"shared": request.getfixturevalue("shared")}
    printed = run(f"benchmarks/{script}", *(part.format(**inputs) for part in (QUICK | SLOW)[script].split()))
    if script == "scale.py":
        assert json.loads(printed)["results_per_second"] > 0


@pytest.mark.long
def test_the_whole_study_is_stored_once(inputs):
    flags = f"stored {ON_RAY} --set=trials=3 --set=max_steps=2 --json".format(**inputs).split()
    figures = json.loads(run("benchmarks/checkpoints.py", *flags))
    assert (figures["checkpoints_in_mlflow"], figures["mlflow_gb"]) == (figures["runs"], 0)


@pytest.mark.long
def test_those_on_own_classes_run(shared, cached_model, tmp_path):
    cached_model(MINILM)
    flags = "--set m=0 --set episodes_per_step=2 --set max_steps=2 --trials 2"
    methods = ["untrained", "tf-idf", "fine-tune", "calibrated", "search"]
    cells = ["--corpora", "mams", "--rows", "300", "--methods", *methods, "--search-flags", flags]
    run("-m", "benchmarks.own_classes", shared / "data", "--out", tmp_path, *cells)
    recorded = ["--trials", "minilm", "minilm-untrained"]
    recording = [shared / "data", "--out", tmp_path, "--corpora", "hotels", "--lengths", 0.05, *recorded]
    subprocess.run(
        [sys.executable, "-m", "benchmarks.own_classes.record", *map(str, recording)], cwd=ROOT, check=True
    )
    run("-m", "benchmarks.own_classes.replay", tmp_path, "--draws", 1, *recorded)
    run("-m", "benchmarks.own_classes.added", shared / "data", "mams")


def test_a_portfolio_covers_corpora_that_want_different_settings():
    from benchmarks.search_efficiency import learn

    settings = [{"model": model, "lr": lr} for model, lr in zip("aaaab", range(5), strict=True)]
    scores = [[0.9, 0.89, 0.5, 0.1, 0], [0.9, 0.89, 0.5, 0.1, 0], [0.5, 0.5, 0.9, 0.1, 0]]
    assert [each["lr"] for each in learn(settings, scores)] == [0, 2, 4, 1]
