"""What a labelled file is read into."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

from vhaf.data.cells import tidy_text
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels
from vhaf.data.polarity import Judged


@dataclass
class Sentences:
    """A file's rows, column by column. Rows with the same labels share one tuple, which saves memory."""

    text_column: str
    label_columns: list[str]
    layout: str = "lists"
    numbers: array = field(default_factory=lambda: array("q"))
    texts: list[str] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    example_of: list[Labels] | None = None  # only FewAsp has these apart from the labels
    unknown: list[Labels] | None = None  # the classes that a row neither has nor lacks
    blank: set[int] = field(default_factory=set)  # the numbers of the rows whose label cells are all empty
    declined: set[int] = field(default_factory=set)  # and of those of which someone said that no class holds
    suggested: dict[int, str] = field(default_factory=dict)  # why `vhaf suggest` chose a row, by its number
    polarity_columns: list[str] = field(default_factory=list)
    polarities: list[tuple[str, str, str]] = field(default_factory=list)  # a text, a class, and its polarity

    def without(self, numbers: Collection[int]) -> Self:
        kept = [number not in numbers for number in self.numbers]
        columns: dict[str, Any] = {
            name: list(compress(own, kept))
            for name in ("texts", "labels", "example_of", "unknown")
            if (own := getattr(self, name)) is not None
        }
        return replace(self, numbers=array("q", compress(self.numbers, kept)), **columns)

    def take_polarities(self) -> None:
        """From its labels, which are then plain names."""
        distinct = {id(own): own for own in self.labels}  # equal tuples may differ in their polarities
        plain = {key: tuple(map(str, own)) for key, own in distinct.items() if Judged in map(type, own)}
        for at, own in enumerate(self.labels if plain else ()):
            if id(own) in plain:
                judged = (name for name in own if isinstance(name, Judged))
                self.polarities += [(self.texts[at], str(name), name.polarity) for name in judged]
                self.labels[at] = plain[id(own)]


def label_rows(table: Table, text: int, columns: list[int], into: Sentences) -> Iterator[Sequence[Any]]:
    """The label cells of each row, whose number and text are added to `into`."""
    header = [table.columns[at] for at in (text, *columns)]
    for number, cells in table.rows([text, *columns]):
        if cells[0] == header[0] and list(cells) == header:  # repeated where files were joined
            continue
        try:
            into.texts.append(tidy_text(cells[0]))
        except ValueError as error:
            raise table.error(number, error) from None
        into.numbers.append(number)
        yield cells[1:]
