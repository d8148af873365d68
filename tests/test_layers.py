"""Each folder of the library and of the search uses only those before it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = {
    "vhaf": "compute data encoder augmentation models prediction metrics training",
    "tuning": "studies record cluster worker tasks tracking report driver serving promotion comparison "
    "commands",
}
NEVER = {"vhaf": ("tuning", "ray.", "optuna", "mlflow"), "tuning": ()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


@pytest.mark.parametrize("package", LAYERS)
def test_no_import_runs_upwards(package):
    layers = LAYERS[package].split()
    assert {path.parent.name for path in ROOT.glob(f"{package}/*/__init__.py")} == set(layers)
    for index, layer in enumerate(layers):
        above = (*NEVER[package], *(f"{package}.{each}" for each in layers[index + 1 :]))
        for path in (ROOT / package / layer).rglob("*.py"):
            assert not [name for name in imported(path) if name.startswith(above)], path
