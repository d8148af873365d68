"""What every format is read into, and which of its columns plays a role."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from vhaf.data.columns import (
    LABELS,
    TEXT,
    Role,
    holds_labels,
    holds_polarities,
    holds_text,
    looks_like_labels,
)
from vhaf.data.notes import quoted, some
from vhaf.data.questions import Answer, Question
from vhaf.errors import InputError

_SAMPLE_ROWS, _FEW_VALUES = 1000, 200

Rows = Iterator[tuple[int, Sequence[Any]]]  # each row's number, as the user would count it, and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: Callable[[Sequence[int]], Rows]  # of the columns at these positions, blank rows included
    unit: str = "row"
    header_row: int = 0  # 0 in formats that have none
    fewasp: bool = False  # the columns are then those of a corpus
    typed_rows: Callable[[], Rows] | None = None  # every cell as stored, where `rows` has text for it
    schema: Any = None  # Arrow's, in a format that has one
    delimiter: str | None = None
    sheet: str | None = None
    alternatives: Sequence[Answer] = ()  # other ways to cut the file into a header and cells

    @property
    def is_positional(self) -> bool:
        return self.columns == numbered([], len(self.columns))

    def head(self, positions: Sequence[int]) -> list[Sequence[Any]]:
        """Enough rows to tell a layout by."""
        return [cells for _, cells in islice(self.rows(positions), _SAMPLE_ROWS)] if positions else []

    def whole_rows(self) -> Rows:
        return self.typed_rows() if self.typed_rows else self.rows(range(len(self.columns)))

    def named(self, *names: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's cells under those of `names` that are columns."""
        present = [name for name in dict.fromkeys(names) if name in self.columns]
        for number, cells in self.rows([self.columns.index(name) for name in present]):
            yield number, dict(zip(present, cells, strict=True))

    def error(self, number: int, cause: object, *answers: Answer) -> Question:
        place = f"{self.path}, {self.unit} {number}" if number else self.path
        return Question(f"{place}: {cause}", *answers)

    def position(self, role: Role) -> int:
        if len(found := role.candidates(self.columns)) != 1:
            raise self.which(role, found)
        return found[0]

    def positions(self, role: Role) -> list[int]:
        """Of the stated list."""
        found = []
        for each in role.listed(self.columns):
            found += each.candidates(self.columns) or [self.position(each)]
        return list(dict.fromkeys(found))

    def which(self, role: Role, candidates: Sequence[int] = (), text: int | None = None) -> Question:
        """Asks for the column of a role, among several or because none was found."""
        if candidates:
            names = some(quoted(self.columns[at]) for at in candidates)
            cause = f"the {role.name} could be in any of {names}"
        else:
            wanted = f"{role.name} column" if role.stated is None else f"column {quoted(role.stated)}"
            cause = f"found no {wanted} among {some(map(quoted, filter(None, self.columns)), 12)}"
        chosen = (candidates or self._likeliest(role, text)) if role.option else ()
        answers = [Answer({role.option: self.reference(at)}) for at in chosen[:4]]
        if role == LABELS and not candidates and (unfit := role.matches(self.columns)):
            is_polar = holds_polarities(self.values(unfit)[0])
            holds = "polarities" if is_polar else "dates, ids or sentences"
            cause += f", since {quoted(self.columns[unfit[0]])} holds {holds} and no aspects"
            if is_polar and not answers:
                answers = [Answer({role.option: self.reference(unfit[0])}, "they are meant as the classes")]
        if role.name == LABELS.name and len(chosen) > 1:
            answers.append(Answer({role.option: ",".join(map(self.reference, sorted(chosen)))}))
        if role.name == TEXT.name and not candidates:
            answers = (
                [*self.alternatives, *answers] if len(self.columns) == 1 else [*answers, *self.alternatives]
            )
            is_like_data = any(name.isdecimal() or name.count(" ") > 2 for name in self.columns)
            if self.header_row and (is_like_data or len(self.columns) < 3):
                answers = [] if self._has_data_for_header() else answers
                answers.append(Answer({"no_header": True}, "the first row is data"))
        if role.option and not answers:
            cause += f"; if there is one, name it with --{role.option.replace('_', '-')}"
            cause += "" if self.header_row else ", as a path if it is nested"
        return self.error(self.header_row, cause, *answers)

    def reference(self, at: int) -> str:
        """How a flag names this column."""
        name = self.columns[at]
        is_plain = name and name.isprintable() and len(name) < 60 and self.columns.count(name) == 1
        return name if is_plain else str(at + 1)

    def values(self, positions: Sequence[int] | None = None) -> list[Counter[str]]:
        """The first rows' filled cells of each column, as text. A list counts by its items."""
        positions = range(len(self.columns)) if positions is None else positions
        found = [Counter[str]() for _ in positions]
        with suppress(InputError):  # reading the rows will say what is broken
            for _, cells in islice(self.rows(positions), _SAMPLE_ROWS) if positions else ():
                for own, cell in zip(found, cells, strict=True):
                    items = cell if isinstance(cell, list) else [cell]
                    own.update(text for each in items if each is not None and (text := str(each)).strip())
        return found

    def words(self) -> list[float]:
        """How much prose each column holds. Scripts without spaces count by their bytes."""
        return [
            holds_text(own)
            * sum(
                count * (cell.count(" ") + max(1, (len(cell.encode(errors="replace")) - len(cell)) / 4))
                for cell, count in own.items()
                if not cell.startswith(("[", "{")) and any(map(str.isalpha, cell))
            )
            for own in self.values()
        ]

    def wordiest(self) -> list[int]:
        """The columns that could be the text whatever their names, the likeliest first."""
        words, labels = self.words(), LABELS.candidates(self.columns)
        named = [at for at, name in enumerate(self.columns) if name and at not in labels]
        order = sorted(named, key=lambda at: -words[at])
        return [at for at in order if 2 * words[at] > words[order[0]]]

    def label_like(self, text: int | None) -> list[int]:
        """The columns that could be the labels, the likeliest first."""
        values, usual = self.values(), LABELS.matches(self.columns)
        rows = max((own.total() for at, own in enumerate(values) if text in (at, None)), default=0)
        if fitting := [at for at in usual if holds_labels(self.columns[at], values[at], rows)]:
            return fitting
        named = [at for at, name in enumerate(self.columns) if name and at != text]
        found = [at for at in named if looks_like_labels(self.columns[at], values[at], rows)]
        found.sort(key=lambda at: (not holds_text(values[at]), len(values[at]) / values[at].total()))
        return found

    def _likeliest(self, role: Role, text: int | None) -> list[int]:
        if role.name == LABELS.name:
            return self.label_like(next(iter(self.wordiest()), None) if text is None else text)
        usual = role.stating(None).matches(self.columns)
        if role.name == TEXT.name:
            return [at for at in usual if self.words()[at]] or self.wordiest()
        values = self.values()
        return usual or [
            at for at, name in enumerate(self.columns) if name and 0 < len(values[at]) <= _FEW_VALUES
        ]

    def _has_data_for_header(self) -> bool:
        """Some names recur among their own cells. Where all do, files were joined."""
        recur = [name in own for name, own in zip(self.columns, self.values(), strict=True) if name]
        return any(recur) and not all(recur) and any(name.count(" ") > 2 for name in self.columns)


def numbered(header: Sequence[str], width: int) -> list[str]:
    """Columns past the header go by their position."""
    return [*header, *map(str, range(len(header) + 1, width + 1))]
