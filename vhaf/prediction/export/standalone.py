"""What lets an export run without vhaf: a script, the modules that it imports, and their requirements.

The modules are copies of those that `vhaf predict` runs, so there is no second way to predict.
"""

import ast
import platform
import shutil
import sys
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import vhaf

SCRIPT, RUNTIME, REQUIREMENTS = "predict.py", "runtime.zip", "requirements.txt"
_SOURCE, _ROOT = Path(__file__).with_name("script.py"), Path(vhaf.__file__).parents[1]


def add_script(folder: Path) -> None:
    modules, libraries = _needed()
    shutil.copyfile(_SOURCE, folder / SCRIPT)
    with zipfile.ZipFile(folder / RUNTIME, "w") as archive:
        for path in sorted(modules):
            archive.writestr(zipfile.ZipInfo(path.relative_to(_ROOT).as_posix()), path.read_bytes())
    lines = [f"# The versions that made this export, on Python {platform.python_version()}"]
    lines += [f"{name}=={version(name).partition('+')[0]}" for name in sorted(libraries)]
    (folder / REQUIREMENTS).write_text("\n".join(lines) + "\n", encoding="utf-8")


def script_files(folder: Path) -> list[str]:
    """With what Python leaves behind when it imports the script."""
    compiled = (path.relative_to(folder).as_posix() for path in folder.glob("__pycache__/predict.*.pyc"))
    return [SCRIPT, RUNTIME, REQUIREMENTS, *compiled]


def _needed() -> tuple[set[Path], set[str]]:
    """The files of vhaf, and the libraries, that are loaded once the script's imports have run."""
    modules, libraries = set[Path](), set[str]()
    waiting = list(_imported(ast.walk(ast.parse(_SOURCE.read_bytes()))))
    while waiting:
        steps = waiting.pop().split(".")
        if steps[0] != vhaf.__name__:
            libraries.add(steps[0])
            continue
        for depth in range(1, len(steps) + 1):
            stem = _ROOT.joinpath(*steps[:depth])
            path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
            if path.is_file() and path not in modules:
                modules.add(path)
                waiting += _imported(ast.parse(path.read_bytes()).body)
    return modules, libraries - sys.stdlib_module_names


def _imported(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
