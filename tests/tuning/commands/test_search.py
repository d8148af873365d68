"""What `vhaf search` does before it starts Ray."""

import re
import subprocess
import sys

import pytest
import torch

from tuning.studies.files import load_study


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tuning", "search", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--dry-run" in re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "mlflow", "optuna", "transformers", "pyarrow", "numpy"}


def test_a_dry_run_shows_the_resolved_study_and_writes_nothing(machine, vhaf, tmp_path):
    printed = vhaf("search", machine.study, "--dry-run", "--trials", 7, "--models", "vhaf").out
    assert re.search(
        r"^Resources: this machine .*^Time: +about .*^Disk: +about", printed, re.DOTALL | re.MULTILINE
    )
    (tmp_path / "shown.yaml").write_text(printed.partition("\n\n")[2])
    shown = load_study("shown.yaml")
    assert (shown.budget.trials, list(shown.search_space.models)) == (7, ["vhaf"])
    assert not (machine.vhaf_home / "searches").exists()


def test_a_dry_run_on_a_login_node_fetches_the_encoders_that_gpus_add(machine, vhaf, monkeypatch):
    fetched = []
    monkeypatch.setattr("vhaf.encoder.source._download", lambda name, revision: fetched.append(name))
    command = "search", machine.study, "--dry-run", "--models=vhaf", "--set=gpu_encoders=[someone/large]"
    printed = vhaf(*command, "--set=gpus_per_trial=0")
    assert fetched == ["someone/large"]
    assert "a search on GPUs also needs gpu_encoders, but 'someone/large'" in printed.err


def test_the_folder_is_named_by_what_decides_the_search(machine, vhaf, monkeypatch, tmp_path):
    monkeypatch.setenv("VHAF_STUDY", str(machine.study))
    monkeypatch.setenv("VHAF_STORAGE", str(tmp_path / "storage"))

    def folder(*arguments):
        printed = vhaf("search", "--dry-run", *arguments).out
        assert printed.partition("\n")[0].endswith("(from VHAF_STUDY)")
        return re.search("^Folder: +(.*)", printed, re.MULTILINE)[1]

    assert folder().startswith(f"{tmp_path}/storage/tiny-")
    assert folder() == folder("--trials", 9, "--set", "retries=0") != folder("--set", "seed=1")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--set", "lrr=1"], "did you mean 'lr'"),
        (["--set", "lr={log: [1, 0.1]}"], "space.lr"),
        (["--set", "frozen_layers=3"], "space.frozen_layers: 3 is more than the 2 layers"),
        (["--set", "encoder=./nowhere"], "space.encoder"),
        (["--set", "ways=9"], "ways"),
        (["--set", "shots=50"], "shots"),
        (["--set", "cpus_per_trial=9999"], "resources.cpus_per_trial"),
        (["--data", "missing.csv"], "missing.csv"),
        (["--models", "vhaf,bert"], "unknown model 'bert'"),
        (["--trials", "0"], "budget.trials"),
        (["--time", "soon"], "budget.time"),
        (["--out", "."], "holds other files"),
        pytest.param(
            ["--set", "gpus_per_trial=0.5"],
            "--set gpus_per_trial=0",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU"),
        ),
    ],
)
def test_bad_input_is_one_line_before_any_trial(machine, vhaf, arguments, named):
    (line,) = vhaf("search", machine.study, *arguments, status=2).err.splitlines()
    assert named in line
    assert not (machine.vhaf_home / "searches").exists()
