"""Applies `--set KEY=VALUE` and the other flags to a study as it was written."""

from typing import Any

from tuning.studies.kinds import kind_named
from tuning.studies.space import model_sections
from tuning.studies.study import Study
from vhaf.errors import InputError
from vhaf.models.config import Config
from vhaf.settings import Settings, unknown

_SECTION_OF = {
    name: section
    for section, field in Study.model_fields.items()
    if isinstance(field.default, Settings)
    for name in field.default.names()
    if name != "models"  # in a search, `--set models=` would silently do nothing
}


def override(written: dict[str, Any], key: str, value: Any) -> None:
    """`key` is a dotted path, or the last part of one: `lr`, `gamma` and `ways` find their own sections."""
    config = kind_named(written.get("task")).config
    own = dict.fromkeys(name for head in config.heads.values() for name in head.Params.names())
    parameters = ["model", *config.Common.names(), *own]
    if (name := key.removeprefix("space.")) in parameters:
        _set_parameter(_section(written, ["space"]), name, value, config)
        if name == "encoder":  # the user's choice holds on any machine, and for any data
            written.pop("gpu_encoders", None)
            written.pop("multilingual_encoder", None)
        return
    *parents, last = key.split(".")
    if not parents and last not in Study.names():
        if last not in _SECTION_OF:
            raise InputError(f"--set: {unknown('setting', key, [*Study.names(), *parameters])}")
        parents = [_SECTION_OF[last]]
    if parents[:2] == ["space", "model"]:
        _models(_section(written, ["space"]), config)
    _section(written, parents)[last] = value


def _set_parameter(space: dict[str, Any], name: str, value: Any, config: type[Config]) -> None:
    models = _models(space, config)
    if name == "model":
        chosen = model_sections(value, config)
        space["model"] = {model: section or models.get(model, {}) for model, section in chosen.items()}
    elif name in config.Common.names():
        space[name] = value
        for model in models:
            _section(models, [model]).pop(name, None)
    elif owners := [model for model in models if name in config.heads[model].Params.names()]:
        for model in owners:
            _section(models, [model])[name] = value
    else:
        raise InputError(f"--set: {name} is not a parameter of {' or '.join(models)}")


def _models(space: dict[str, Any], config: type[Config]) -> dict[str, Any]:
    space["model"] = model_sections(space.get("model", config.usual_models), config)
    return space["model"]


def _section(written: dict[str, Any], path: list[str]) -> dict[str, Any]:
    for depth, key in enumerate(path, start=1):
        found = written.get(key) or {}
        if not isinstance(found, dict):
            raise InputError(f"{'.'.join(path[:depth])}: expected a section of settings, not {found!r}")
        written[key] = dict(found)  # YAML anchors may share one section between several places
        written = written[key]
    return written
