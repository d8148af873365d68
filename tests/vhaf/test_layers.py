"""Each folder of the library uses only those before it."""

import ast
from pathlib import Path

import vhaf

ROOT = Path(vhaf.__file__).parent
LAYERS = ["compute", "data", "encoder", "augmentation", "models", "prediction", "metrics", "training"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


def test_no_import_runs_upwards():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)
    for index, layer in enumerate(LAYERS):
        above = ("tuning", "ray.", "optuna", "mlflow", *(f"vhaf.{each}" for each in LAYERS[index + 1 :]))
        for path in (ROOT / layer).rglob("*.py"):
            assert not [name for name in imported(path) if name.startswith(above)], path
