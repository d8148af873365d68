import shutil

import pytest

from tuning.promotion import aliases


@pytest.fixture
def search(machine, finished):
    """A finished search that this test's MLflow has not seen yet."""
    return shutil.copytree(finished.machine.out, machine.out)


@pytest.fixture
def unverified(monkeypatch):
    """Leaves out the trial in a fresh process, which takes seconds and has tests of its own."""
    monkeypatch.setattr(aliases, "verify", lambda *arguments, **options: None)
