"""Where in the user's files a labelled sentence stands, and what else its row holds."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from vhaf.data.corrections import correcting
from vhaf.data.formats.table import Table
from vhaf.data.predicted import added_columns, is_predicted
from vhaf.data.sentences import Sentences
from vhaf.data.suggestions import suggestion_columns


class Origin(NamedTuple):
    path: Path
    number: int  # of the row, as the user would count it
    cells: dict[str, Any]  # by column, without the text and the labels


def origins(
    texts: Collection[str], parsed: Mapping[Path, tuple[Table, Sentences]], corrections: str | None
) -> dict[str, Origin]:
    """Of several rows with one sentence, the first that gave it its labels."""
    found: dict[str, tuple[tuple[int, bool], Path, int]] = {}
    for path, (_, file) in parsed.items():
        rank = correcting(corrections, path)
        for number, text, labels in zip(file.numbers, file.texts, file.labels, strict=True):
            if text in texts and (text not in found or found[text][0] < (rank, bool(labels))):
                found[text] = (rank, bool(labels)), path, number
    cells = {
        path: _other_cells(*parsed[path], {number for _, own, number in found.values() if own == path})
        for path in {path for _, path, _ in found.values()}
    }
    return {
        text: Origin(path, number, cells[path].get(number, {})) for text, (_, path, number) in found.items()
    }


def _other_cells(table: Table, file: Sentences, numbers: Collection[int]) -> dict[int, dict[str, Any]]:
    if table.fewasp:
        return {}
    read = {"", file.text_column, *file.label_columns, *file.polarity_columns}
    ours = {*suggestion_columns(table), *(added_columns(table) if is_predicted(table) else ())}
    kept = {
        at: name if table.columns.index(name) == at else f"{name}_{at + 1}"
        for at, name in enumerate(table.columns)
        if name not in read and at not in ours
    }
    return {
        number: {name: cell for at, cell in enumerate(cells) if (name := kept.get(at))}
        for number, cells in table.whole_rows()
        if number in numbers
    }
