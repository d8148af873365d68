import os
import shutil
import subprocess

import pytest

from tests.cluster.recipes import CLUSTER

SCRIPTS = [path for path in sorted(CLUSTER.rglob("*.sh")) if not path.is_relative_to(CLUSTER / "state")]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_shellcheck_finds_nothing():
    done = subprocess.run(["shellcheck", *SCRIPTS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_script_is_executable(script):
    assert os.access(script, os.X_OK)
