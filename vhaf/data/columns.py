"""Finds the column that plays a role, by its stated name or a usual one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from vhaf.data.cells import tidy_text
from vhaf.data.notes import quoted, some

TASK_FIELDS = ("data", "fields", "inputs")  # under which labelling tools keep what was shown
POSITIONS = re.compile(r"([1-9]\d{0,5})(-(\d{0,6}))?")
_OF_A_TASK = re.compile(rf"(?:{'|'.join(TASK_FIELDS)})\.(.+)")


def _positions(stated: str, width: int) -> list[int]:
    """Of 2, 2-4 or 2-, counted from 1."""
    if not (found := POSITIONS.fullmatch(stated)):
        return []
    last = int(found[3] or width) if found[2] else int(found[1])
    return list(range(int(found[1]) - 1, min(last, width)))


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+|\(s\)", "", tidy_text(name[:200]).casefold())


@dataclass(frozen=True)
class Role:
    name: str  # a column of this very name wins over the other usual ones
    usual: re.Pattern[str]
    remedy: str
    rare: re.Pattern[str] | None = None  # names that count only where a table has none of the usual ones
    stated: str | None = None

    def stating(self, name: str | None) -> Self:
        return replace(self, stated=name)

    def matches(self, columns: Sequence[str]) -> list[int]:
        if self.stated is None:
            return [at for at, name in enumerate(columns) if self.usual.fullmatch(plain_name(name))]
        exact = [at for at, name in enumerate(columns) if name == self.stated]
        return exact or [at for at, name in enumerate(columns) if plain_name(name) == plain_name(self.stated)]

    def rare_matches(self, columns: Sequence[str]) -> list[int]:
        pattern = None if self.stated else self.rare
        return [at for at, name in enumerate(columns) if pattern and pattern.fullmatch(plain_name(name))]

    def _lenient_matches(self, columns: Sequence[str]) -> list[int]:
        inner = {at: found[1] for at, name in enumerate(columns) if (found := _OF_A_TASK.fullmatch(name))}
        places, names = list(inner), list(inner.values())
        return (
            self.matches(columns)
            or [places[at] for at in self.matches(names)]
            or (places if self.stated is None and self.name == "text" else [])
            or self.rare_matches(columns)
            or (_positions(self.stated, len(columns)) if self.stated else [])
        )

    def is_certain(self, column: str) -> bool:
        return self.stated is not None or plain_name(column) == self.name

    def position(self, columns: Sequence[str]) -> int:
        found = self._lenient_matches(columns)
        found = [at for at in found if self.is_certain(columns[at])] or found
        if not found:
            raise self.missing(columns)
        if len(found) > 1:
            names = [columns[at] for at in found]
            remedy = self.remedy if len(set(names)) == len(names) else "rename all but one"
            raise ValueError(f"the {self.name} could be in any of {some(map(quoted, names))}; {remedy}")
        return found[0]

    def positions(self, columns: Sequence[str]) -> list[int]:
        """Of the stated list. Names may have commas, so the longest run of parts that is one counts."""
        parts, found = str(self.stated).split(","), list[int]()
        while parts:
            runs = (",".join(parts[:count]).strip().strip('"') for count in range(len(parts), 0, -1))
            name = next((run for run in runs if self.stating(run).matches(columns)), parts[0].strip())
            is_named = self.stating(name).matches(columns)
            found += (not is_named and _positions(name, len(columns))) or [
                self.stating(name).position(columns)
            ]
            parts = parts[name.count(",") + 1 :]
        return list(dict.fromkeys(found))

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
    "name it with --text-column; where there is none, add a header row or pass --no-header",
    re.compile("responses?|verbatims?|data|input"),
)
LABELS = Role(
    "labels",
    re.compile(rf"{_LABEL}\d*|cats|accept|choices"),
    "name it with --labels-column",
    re.compile(r"(codes?|themes?|annotation|taxonomy|choice)\d*"),
)
CLASS = Role("class", re.compile(f"{_LABEL}|name"), "call one column 'class'")
DESCRIPTION = Role(
    "description", re.compile("descriptions?|definition|meaning|text"), "call one column 'description'"
)
