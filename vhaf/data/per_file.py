"""Reading options for a command that reads several files, of which they may describe only one."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain, combinations
from pathlib import Path
from typing import TypeVar

from vhaf.data.formats.text import read_lines
from vhaf.data.limits import MAX_FILE_BYTES
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.errors import InputError

OF_ONE_FILE = ("text_column", "sheet", "delimiter", "ignore_columns", "answer_column")

Read = TypeVar("Read")


def read_where_they_fit(
    path: Path, shared: ReadOptions, read: Callable[[ReadOptions], Read]
) -> tuple[Read, list[str]]:
    """What `read` gives, and which of the options had to be left aside for it."""
    if shared.encoding != DEFAULTS.encoding and path.is_file() and _is_utf_8(path):
        shared = shared.model_copy(update={"encoding": DEFAULTS.encoding})
    stated = [name for name in OF_ONE_FILE if getattr(shared, name) is not None]
    try:
        return read(shared), []
    except InputError:
        for aside in chain.from_iterable(combinations(stated, count + 1) for count in range(len(stated))):
            with suppress(InputError):
                return read(shared.model_copy(update=dict.fromkeys(aside))), list(aside)
        raise


def _is_utf_8(path: Path) -> bool:
    """Such a file would read without an error in most other encodings, and be garbled."""
    try:
        return not any("\0" in line for line in read_lines(path, "utf-8", MAX_FILE_BYTES))
    except InputError:
        return False
