"""Lines with their labels: fastText's `__label__a text`, and `text####[[term, a, polarity]]`."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from vhaf.data.formats.header import HEAD_ROWS
from vhaf.data.formats.table import Rows, Table
from vhaf.data.formats.text import read_lines
from vhaf.data.options import ReadOptions

SUFFIXES = (".txt", ".train", ".valid", ".val", ".dev", ".test", ".fasttext")
_PREFIXED = re.compile(r"(?<!\S)__label__(\S+)")
_APOSTROPHE = re.compile(r"(?<=\w)'(?= ?\w)|(?<=\w )'(?=\w)")  # some corpora leave that of 'Ray's' unescaped


def _fasttext(line: str) -> tuple[str, Any]:
    return _PREFIXED.sub("", line), _PREFIXED.findall(line)


def _tuples(line: str) -> tuple[str, Any]:
    text, mark, listed = line.rpartition("####")
    return (text, _APOSTROPHE.sub(r"\\'", listed)) if mark else (line, "")


def open_marked_lines(path: Path, options: ReadOptions) -> Table | None:
    """None for a file of another kind."""
    head = list(islice(read_lines(path, options.encoding), HEAD_ROWS))
    kinds: dict[re.Pattern[str], Callable[[str], tuple[str, Any]]] = {
        _PREFIXED: _fasttext,
        re.compile(r"####\s*\["): _tuples,
    }
    if not (split := next((split for mark, split in kinds.items() if any(map(mark.search, head))), None)):
        return None

    def rows(positions: Sequence[int]) -> Rows:
        for number, cells in enumerate(map(split, read_lines(path, options.encoding)), 1):
            yield number, [cells[at] for at in positions]

    return Table(path, ["text", "labels"], rows, "line")
