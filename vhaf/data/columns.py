"""Finds the column that plays a role, by its stated name or a usual one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from vhaf.data.cells import tidy_text
from vhaf.data.notes import quoted, some


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+|\(s\)", "", tidy_text(name[:200]).casefold())


@dataclass(frozen=True)
class Role:
    name: str  # a column of this very name wins over the other usual ones
    usual: re.Pattern[str]
    remedy: str
    stated: str | None = None

    def stating(self, name: str | None) -> Self:
        return replace(self, stated=name)

    def matches(self, columns: Sequence[str]) -> list[int]:
        if self.stated is None:
            return [at for at, name in enumerate(columns) if self.usual.fullmatch(plain_name(name))]
        exact = [at for at, name in enumerate(columns) if name == self.stated]
        return exact or [at for at, name in enumerate(columns) if plain_name(name) == plain_name(self.stated)]

    def is_certain(self, column: str) -> bool:
        return self.stated is not None or plain_name(column) == self.name

    def position(self, columns: Sequence[str]) -> int:
        found = self.matches(columns)
        found = [at for at in found if self.is_certain(columns[at])] or found
        if not found:
            raise self.missing(columns)
        if len(found) > 1:
            names = [columns[at] for at in found]
            remedy = self.remedy if len(set(names)) == len(names) else "rename all but one"
            raise ValueError(f"the {self.name} could be in any of {some(map(quoted, names))}; {remedy}")
        return found[0]

    def missing(self, columns: Sequence[str]) -> ValueError:
        wanted = f"{self.name} column" if self.stated is None else f"column {quoted(self.stated)}"
        present = some(map(quoted, filter(None, columns)), 12)
        return ValueError(f"found no {wanted} among {present}; {self.remedy}")


_LABEL = "(labels?|aspects?|(aspect)?categor(y|ies)|intents?|class(es)?|tags?|topics?)(names?)?"

TEXT = Role(
    "text",
    re.compile(
        "texts?|sentences?|(sentence|review|comment|message|feedback)(text|body)?"
        "|utterance|content|body|document|tweet|query|question"
    ),
    "name it with --text-column, or add a header row if there is none",
)
LABELS = Role("labels", re.compile(rf"{_LABEL}\d*|cats|accept|choices"), "name it with --labels-column")
CLASS = Role("class", re.compile(f"{_LABEL}|name"), "call one column 'class'")
DESCRIPTION = Role(
    "description", re.compile("descriptions?|definition|meaning|text"), "call one column 'description'"
)
