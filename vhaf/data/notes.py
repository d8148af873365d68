"""Tells the user what was left out or merged, in lines that are safe to print."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

WARNING = "warning: "
COLUMNS_TAKEN = logging.Logger("vhaf.columns")  # apart from the other loggers; commands listen to it


def quoted(value: object) -> str:
    """A value from a file: short, on one line, with control characters spelt out."""
    shown = repr(value)
    return shown if len(shown) <= 60 else f"{shown[:58]}…{shown[-1]}"


def counted(count: float, noun: str) -> str:
    return f"{count:g} {noun}{'s' * (count != 1)}"


def some(items: Iterable[str], most: int = 8) -> str:
    listed = list(items)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def tell_columns(path: Path, **roles: Sequence[str]) -> None:
    columns = ", ".join(f"the {role} from {some(map(quoted, own), 4)}" for role, own in roles.items() if own)
    COLUMNS_TAKEN.info("%s: took %s.", path.name, columns, extra={"columns": columns})


class Notes:
    """Counts each kind of event across files, so that it takes one line however often it happens."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.warnings: list[str] = []  # of a result that looks wrong
        self._examples: dict[str, str] = {}

    def add(self, kind: str, count: int, example: str = "") -> None:
        if count:
            self.counts[kind] += count
            self._examples.setdefault(kind, f" ({example})" if example else "")

    def lines(self) -> list[str]:
        counted = (f"{kind}: {count:,}{self._examples[kind]}" for kind, count in self.counts.items())
        return [*counted, *(f"{WARNING}{each}" for each in dict.fromkeys(self.warnings))]
