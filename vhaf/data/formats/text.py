"""Files as lines of text, in the stated encoding."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from vhaf.data.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS, check_limit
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
        raise InputError(
            f"{name}, line {number}: not {encoding.upper()} text; save the file as UTF-8, or state "
            "its encoding, such as --encoding cp1252 (Excel on Windows) or --encoding utf-16"
        ) from None
    finally:
        if path:
            file.close()
        else:
            file.detach()  # standard input stays open
