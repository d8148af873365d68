"""Reads and writes studies as YAML."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

import search_spaces
from tuning.formats import upgraded_study
from tuning.studies.overrides import override
from tuning.studies.study import Study
from vhaf.errors import InputError, first_line

SHIPPED = {path.stem: path for path in sorted(Path(search_spaces.__file__).parent.glob("*.yaml"))}
MAX_BYTES = 100_000


def load_study(
    name: str,
    assignments: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    begun: Study | None = None,
) -> Study:
    """`name` is a shipped study or a file. `flags` that are not None win over the KEY=VALUE `assignments`.

    Shipped studies change between releases, so a search that was `begun` with one keeps its own settings.
    """
    written = _read(name)
    if begun and name in SHIPPED and begun.task == written.get("task", "episodes"):
        written |= begun.deciding()
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set: expected KEY=VALUE, not {assignment!r}")
        override(written, key.strip(), _parse_yaml(value, f"--set {key}"))
    for key, value in (flags or {}).items():
        if value is not None:
            override(written, key, value)
    return Study.parse(written)


def to_yaml(study: Study) -> str:
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output, yaml.width = False, 100
    text = io.StringIO()
    written = study.model_dump()
    written["resources"] = {
        key: "auto" if value is None else value for key, value in written["resources"].items()
    }
    yaml.dump(written, text)
    return text.getvalue()


def _read(name: str) -> dict[str, Any]:
    path = SHIPPED.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"study: {name} is neither a file nor one of {', '.join(SHIPPED)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"study: {name} is larger than {MAX_BYTES:,} bytes; is it a data file? Use --data")
    written = _parse_yaml(path.read_bytes(), name)
    if not isinstance(written, dict):
        raise InputError(f"study: {name} holds no settings; for an example, see {SHIPPED['quick']}")
    written = {key: value for key, value in written.items() if value is not None}
    return written if name in SHIPPED else upgraded_study(written, name)


def _parse_yaml(content: str | bytes, where: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(content)
    except (YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{where}{line}: not valid YAML: {getattr(error, 'problem', first_line(error))}"
        ) from None
