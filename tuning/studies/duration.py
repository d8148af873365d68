"""Lengths of time as people write them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def parse_duration(written: object) -> float:
    text = str(written).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"give a time with its unit, such as 90s, 30m or 1h30m, not {written!r}")
    return sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_PART, text))


def format_duration(seconds: float) -> str:
    hours, rest = divmod(round(seconds, 3), 3600)
    parts = zip((hours, *divmod(rest, 60)), "hms", strict=True)
    return "".join(f"{count:g}{unit}" for count, unit in parts if count) or "0s"


Duration = Annotated[float, Field(gt=0), BeforeValidator(parse_duration), PlainSerializer(format_duration)]


def roughly(seconds: float) -> str:
    unit = 600 if seconds > 7200 else 60 if seconds > 180 else 1
    return format_duration(unit * max(1, round(seconds / unit)))
