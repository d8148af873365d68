"""What a labelled file is read into."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from vhaf.data.cells import tidy_text
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels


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
