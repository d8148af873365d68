"""An installed copy runs a search away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from contextlib import closing

import pytest

from tests.tuning.launching import ROOT, Machine, tiny_study


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


@pytest.mark.parametrize("kind", ["wheel", pytest.param("git", marks=pytest.mark.long)])
@pytest.mark.journey
def test_an_installed_copy_searches(kind, tmp_path, tiny_bert):
    source, venv = tmp_path / "source", tmp_path / "venv"
    for package in ("vhaf", "tuning", "search_spaces"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    if kind == "git":
        commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
        run("sh", "-c", commit, cwd=source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    origin = f"git+{source.as_uri()}" if kind == "git" else source
    run(*pip, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, origin)
    shutil.rmtree(source)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        *pip,
        "--python",
        venv,
        "install",
        "--no-deps",
        "--no-index",
        "--ignore-installed",
        *tmp_path.glob("*.whl"),
    )
    # The libraries are borrowed. A plain path runs no .pth file there, so the checkout stays out of sight.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    with closing(Machine(tmp_path, tiny_study(tiny_bert))) as machine:
        settings = [
            f"encoder={tiny_bert}",
            "frozen_layers=1",
            "m=0",
            "episodes_per_step=1",
            "test_episodes=5",
        ]
        command = [
            venv / "bin" / "vhaf",
            "search",
            "--trials=1",
            "--set=gpus_per_trial=0",
            "--out",
            machine.out,
        ]
        output = machine.start(*command, "quick", *(f"--set={each}" for each in settings)).finish()
        assert "Data:      sample" in output
        assert machine.summary()["state"] == "finished"
        assert "commit" not in machine.record().search.versions, "the checkout's code ran"
