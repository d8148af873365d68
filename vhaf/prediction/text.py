"""Users' texts as the tokenizer can take them, and in batches."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from numbers import Real
from typing import Any

from vhaf.data.cells import cell_text
from vhaf.data.columns import TEXT, holds_text
from vhaf.data.notes import quoted, some
from vhaf.errors import InputError

BATCH_TEXTS = 256
_BATCH_CHARACTERS = 1_000_000
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_blank(text: str) -> bool:
    """Whether there is nothing to see: only spaces, and control and zero-width characters."""
    return not any(character.isprintable() and not character.isspace() for character in text)


def readable(text: str) -> str:
    """JSON can carry half of an emoji, which a tokenizer refuses. Every character keeps its position."""
    return _SURROGATE.sub("\ufffd", text)


def text_column(texts: Any) -> Iterable[Any]:
    """Of a data frame or a mapping of columns, the one that the command would read."""
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        names = list(texts if isinstance(texts, Mapping) else texts.columns)
        found = [0] if len(names) == 1 else TEXT.candidates(list(map(str, names)))
        if len(names) > 1:  # a column that is an iterator can be read only once
            columns = {at: texts[names[at]] for at in found}
            found = [
                at
                for at, own in columns.items()
                if not isinstance(own, Collection) or holds_text(islice(own, 1000))
            ]
        if len(found) != 1:
            listed = some(map(quoted, names))
            raise InputError(
                f"cannot tell which of {listed} is the text; give that column, as in frame[name]"
            )
        texts = texts[names[found[0]]]
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"give a list of texts, not {quoted(texts)}")
    return texts


def as_text(cell: object, number: int) -> str:
    """A blank cell is an empty text, and a number is written out."""
    if isinstance(cell, str):
        return cell
    if type(cell).__name__ in ("NAType", "NaTType") or (
        isinstance(cell, Real) and cell != cell
    ):  # pandas' blanks
        return ""
    if cell is None or isinstance(cell, Real):
        return cell_text(cell)
    raise InputError(f"text {number} must be a string, not {quoted(cell)}")


def batches(texts: Iterable[Any]) -> Iterator[list[str]]:
    """Where `texts` fails part of the way, the rows before the failure still come out."""
    batch: list[str] = []
    characters = 0
    try:
        for number, cell in enumerate(texts, 1):
            batch.append(as_text(cell, number))
            characters += len(batch[-1])
            if len(batch) == BATCH_TEXTS or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
