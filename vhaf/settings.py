"""The base of every validated group of settings."""

import difflib
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from vhaf.errors import InputError


def unknown(kind: str, name: object, allowed: Iterable[str]) -> str:
    """The message for a name that is not one of `allowed`."""
    names = list(allowed)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {kind} {name!r}{hint}; choose from {', '.join(names)}"


class Settings(BaseModel):
    """Immutable, keyword-only settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def parse(cls, values: object, where: str = "") -> Self:
        """Validate `values`; an error names the setting as a dotted path under `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            path = ".".join(str(part) for part in (where, *problem["loc"]) if part != "")
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message = f"{message[0].lower()}{message[1:]}, not {problem['input']!r}"
            named = not path or isinstance(problem.get("ctx", {}).get("error"), InputError)
            raise InputError(message if named else f"{path}: {message}") from None

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.names():
                    raise ValueError(unknown("key", key, cls.names()))
        return values
