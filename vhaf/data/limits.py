"""The largest input that is read. Each limit is far above real use, and is in docs/reference/commands.md."""

from pathlib import Path

from vhaf.errors import InputError

MAX_FILE_BYTES = 1_000_000_000  # also once unpacked
MAX_LINE_CHARACTERS = 10_000_000
MAX_TEXT_CHARACTERS = 100_000
MAX_LABEL_CHARACTERS = 1_000
MAX_LABEL_WORDS = 10  # that are added to a label
MAX_CLASSES = 10_000
MAX_OWN_CLASSES, MAX_OWN_ROWS = 500, 1_000_000  # of a search on the user's own classes
MAX_NESTING = 200  # the JSON parser's own limit, which XML is held to as well
MAX_PARQUET_ROWS = 20_000_000
MAX_SHEET_CELLS = 100_000_000


def check_limit(path: Path, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{path}: {amount:,} {unit} is over the limit of {limit:,}; use a part of the data")
