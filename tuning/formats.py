"""The stored formats of studies and searches. An older one is upgraded here alone, as it is read."""

from typing import Any

from tuning.terminal import complain
from vhaf.prediction.manifest import EARLIER_NAMES

FORMAT = 4
READABLE = (1, 2, 3, 4)

# Parameters that the first two formats lack, at the values that leave their models as they were.
_LATER_PARAMS = {"prefix": "", "joining": 0.0, "refinement": False}
_LATER_OWN_PARAMS = {"batch_rows": 16, "context": 0, "polarity_weight": 0.0}
_LATER_VHAF_PARAMS = {"tau0": 0.5}

Fields = dict[str, Any]


def upgraded_study(written: Fields, file: str = "") -> Fields:
    """One that states no format has the first. Later settings have defaults that do what was done before."""
    if (version := written.get("format", 1)) not in (1, 2, 3):
        return written
    written, space = written | {"format": FORMAT}, written.get("space")
    if version < 3 and written.get("task") == "own":
        written = {"space_for": {}} | written
        if isinstance(space, dict) and "model" in space:
            written["space"] = space | {"model": _renamed(space["model"])}
        if file and written.get("space") != space:
            renamed = " and ".join(f"{old} as {new}" for old, new in EARLIER_NAMES.items())
            complain(f"note: {file} is read with {renamed}. For the papers' models, give it format: {FORMAT}")
    if isinstance(asked := written.get("confirmation"), dict):
        written["confirmation"] = {name: value for name, value in asked.items() if name != "playoff"}
    if version == 3 and written.get("prediction_cost") == 3:  # its default, which limited no single encoder
        del written["prediction_cost"]
    return written


def _renamed(models: Any) -> Any:
    if isinstance(models, dict):
        return {_renamed(name): section for name, section in models.items()}
    return list(map(_renamed, models)) if isinstance(models, list) else EARLIER_NAMES.get(models, models)


def upgraded_entry(fields: Fields) -> Fields:
    """Of any JSON file in a search folder."""
    if fields["format"] < 3:
        fields = _to_third(fields)
    if fields["format"] < 4 and "study" in fields:
        fields = _search_to_fourth(fields)
    return fields | {"format": FORMAT}


def _to_third(fields: Fields) -> Fields:
    if "params" in fields:
        if "ridge_penalty" in fields["params"]:  # its folds went in step, so it must train again to go on
            fields["resume"] = None
        fields["params"] = _upgraded_params(fields["params"])
    if "study" in fields:  # settings at their defaults were not written
        fields["study"] = {"task": "episodes", "ships": "better"} | fields["study"]
        fields["warm_start"] = list(map(_upgraded_params, fields.get("warm_start", [])))
        if untrained := fields.pop("untrained", None):
            steps = [step | {"checkpoint": "untrained.safetensors"} for step in untrained["steps"]]
            fields["frozen"] = [_to_third(untrained) | {"steps": steps}]
        verdict, playoff = (fields.pop(name, None) or {} for name in ("verdict", "playoff"))
        fields["selection"] = verdict | playoff | {"reruns": verdict.get("basis", [])}
    return fields


def _search_to_fourth(fields: Fields) -> Fields:
    """A finished search keeps its winner, however that was chosen."""
    study, earlier, winner = upgraded_study(fields["study"]), fields["selection"], fields.get("winner")
    selection = earlier | {"ships": study["ships"], "prediction_cost": study.get("prediction_cost")}
    if winner and fields["state"] == "finished":
        selection |= {"trial": winner["number"], "partner": winner.get("partner")}
    return fields | {
        "study": study,
        "frozen": [each | {"format": FORMAT} for each in fields.get("frozen", [])],
        "selection": selection | {"playoff": earlier.get("finalists") or None},
        "used_up": (fields.get("early_end") or {}).get("time", 0),
    }


def _upgraded_params(params: Fields) -> Fields:
    if "ridge_penalty" in params:  # of own classes
        return _LATER_OWN_PARAMS | params | {"model": _renamed(params["model"])}
    later = _LATER_PARAMS | (_LATER_VHAF_PARAMS if params["model"] == "vhaf" else {})
    return params | {name: value for name, value in later.items() if name not in params}
