"""Users' texts as the tokenizer can take them, and in batches."""

import re
from collections.abc import Iterable, Iterator

from vhaf.data.notes import quoted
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


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Where `texts` fails part of the way, the rows before the failure still come out."""
    batch: list[str] = []
    characters = 0
    try:
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InputError(f"text {number} must be a string, not {quoted(text)}")
            batch.append(text)
            characters += len(text)
            if len(batch) == BATCH_TEXTS or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
