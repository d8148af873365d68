"""Ray and Slurm as others start them, inside a network of their own."""

import os
import subprocess

import pytest

from tests.cluster.recipes import ROOT


def run_isolated(machine, shared, script, **settings):
    """Runs a shell script in the project's root, and gives its output."""
    wrapper = shared / "tools" / "loopback-only"
    if not wrapper.exists() or subprocess.run([wrapper, "true"]).returncode:
        pytest.skip("a private network needs root and iproute2")
    environment = {"PATH": f"{machine.environment['PATH']}:/usr/sbin", "HOME": os.environ["HOME"], **settings}
    launched = machine.start(wrapper, "bash", "-euc", script, environment=environment, cwd=ROOT)
    assert launched.process.wait(1200) == 0, launched.output
    return launched.output
