"""Files as lines of text, in the stated encoding."""

import codecs
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from vhaf.data.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS, check_limit
from vhaf.data.questions import Answer, Question
from vhaf.errors import InputError


def check_file(path: Path) -> None:
    try:
        if path.is_fifo():  # opening it twice would lose its content
            return
        path.open("rb").close()
        check_limit(path, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_lines(path: Path | None, encoding: str, longest: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """The lines of a file or of standard input, with any line end as \\n and no byte-order mark."""
    name, number = path or "standard input", 1
    file = io.TextIOWrapper(path.open("rb") if path else sys.stdin.buffer, encoding)
    try:
        while line := file.readline(longest + 1):
            if len(line) > longest:
                raise InputError(
                    f"{name}, line {number}: over the limit of {longest:,} characters a line; shorten it"
                )
            yield line.removeprefix("\ufeff")
            number += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # it is somewhere in the block that was read ahead
            number += len((error.object[: error.start] + b".").splitlines()) - 1
        cause = f"{name}, line {number}: not {encoding.upper()} text; save it as UTF-8, or state its encoding"
        if getattr(error, "object", b"")[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise Question(cause, Answer({"encoding": "utf-16"})) from None
        usual = Answer({"encoding": "cp1252"}, "Excel on Western Windows wrote it")
        raise Question(cause, usual if encoding == "utf-8" else Answer({"encoding": "utf-8"})) from None
    finally:
        if path:
            file.close()
        else:
            file.detach()  # standard input stays open
