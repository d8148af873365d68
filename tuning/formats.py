"""The stored formats of studies and searches. An older one is upgraded here alone, as it is read."""

from typing import Any

from vhaf.prediction.manifest import EARLIER_NAMES

FORMAT = 3
READABLE = (1, 2, 3)

# Parameters that an earlier format lacks, at the values that leave its models as they were.
_LATER_PARAMS = {"prefix": "", "joining": 0.0, "refinement": False}
_LATER_OWN_PARAMS = {"batch_rows": 16, "context": 0, "polarity_weight": 0.0}
_LATER_VHAF_PARAMS = {"tau0": 0.5}


def upgraded_study(written: dict[str, Any]) -> dict[str, Any]:
    """One that states no format has the first. Later settings have defaults that do what was done before."""
    if written.get("format", 1) not in (1, 2):
        return written
    written, space = written | {"format": FORMAT}, written.get("space")
    if written.get("task") == "own":
        written = {"space_for": {}} | written
        if isinstance(space, dict) and "model" in space:
            written["space"] = space | {"model": _renamed(space["model"])}
    return written


def _renamed(models: Any) -> Any:
    if isinstance(models, dict):
        return {_renamed(name): section for name, section in models.items()}
    return list(map(_renamed, models)) if isinstance(models, list) else EARLIER_NAMES.get(models, models)


def upgraded_entry(fields: dict[str, Any]) -> dict[str, Any]:
    """Of any JSON file in a search folder."""
    if fields["format"] == FORMAT:
        return fields
    fields = fields | {"format": FORMAT}
    if "params" in fields:
        if "ridge_penalty" in fields["params"]:  # its folds went in step, so it must train again to go on
            fields["resume"] = None
        fields["params"] = _upgraded_params(fields["params"])
    if "study" in fields:  # settings at their defaults were not written
        fields["study"] = {"task": "episodes", "ships": "better"} | upgraded_study(fields["study"])
        fields["warm_start"] = list(map(_upgraded_params, fields.get("warm_start", [])))
        if untrained := fields.pop("untrained", None):
            steps = [step | {"checkpoint": "untrained.safetensors"} for step in untrained["steps"]]
            fields["frozen"] = [upgraded_entry(untrained) | {"steps": steps}]
        verdict, playoff = (fields.pop(name, None) or {} for name in ("verdict", "playoff"))
        fields["selection"] = {
            "reruns": verdict.get("basis", []),
            "contenders": verdict.get("contenders", []),
            "close": playoff.get("basis", []),
            "finalists": playoff.get("finalists", []),
        }
    return fields


def _upgraded_params(params: dict[str, Any]) -> dict[str, Any]:
    if "ridge_penalty" in params:  # of own classes
        return _LATER_OWN_PARAMS | params | {"model": _renamed(params["model"])}
    later = _LATER_PARAMS | (_LATER_VHAF_PARAMS if params["model"] == "vhaf" else {})
    return params | {name: value for name, value in later.items() if name not in params}
