"""The stored formats of studies and searches. An older one is upgraded here alone, as it is read."""

from typing import Any

FORMAT = 3
READABLE = (1, 2, 3)

# Parameters that the first format lacks, at the values that leave its models as they were.
_LATER_PARAMS = {"prefix": "", "joining": 0.0}
_LATER_VHAF_PARAMS = {"refinement": False, "tau0": 0.5}


def upgraded_study(written: dict[str, Any]) -> dict[str, Any]:
    """Each format has only added settings, whose defaults are what was done before."""
    return written | {"format": FORMAT} if written.get("format") in READABLE else written


def upgraded_entry(fields: dict[str, Any]) -> dict[str, Any]:
    """Of any JSON file in a search folder."""
    if fields["format"] == FORMAT:
        return fields
    fields = fields | {"format": FORMAT}
    if "study" in fields:  # settings at their defaults were not written
        fields["study"] = {"task": "episodes", "ships": "better"} | upgraded_study(fields["study"])
    if fields.get("untrained"):
        fields["untrained"] = upgraded_entry(fields["untrained"])
    if "label_words_from" in (params := fields.get("params", {})):  # a trial on episodes
        later = _LATER_PARAMS | (_LATER_VHAF_PARAMS if params["model"] == "vhaf" else {})
        fields["params"] = params | {name: value for name, value in later.items() if name not in params}
    return fields
