"""Opens a file of any supported format as a table. The parsing is left to libraries."""

from collections.abc import Callable, Sequence
from pathlib import Path

from vhaf.data.columns import Role
from vhaf.data.formats.arrow import open_arrow, open_parquet
from vhaf.data.formats.delimited import open_delimited
from vhaf.data.formats.excel import open_excel
from vhaf.data.formats.json_records import open_json
from vhaf.data.formats.marked_lines import SUFFIXES, open_marked_lines
from vhaf.data.formats.nested import with_nested
from vhaf.data.formats.semeval import open_semeval
from vhaf.data.formats.surveys import without_question_rows
from vhaf.data.formats.table import Table
from vhaf.data.formats.text import check_file
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError

OPENERS: dict[str, Callable[[Path, ReadOptions, Sequence[Role]], Table]] = {
    **dict.fromkeys([".csv", ".tsv"], open_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], open_excel),
    ".parquet": open_parquet,
    ".arrow": open_arrow,
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], open_json),
    ".xml": open_semeval,
}


def open_table(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    """`roles` are the columns by which the header is recognised, the main one first."""
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in SUFFIXES and (lines := open_marked_lines(path, options)):
        return lines
    opener = open_delimited if suffix == ".txt" else OPENERS.get(suffix)  # Excel's tab-delimited text
    if opener is None:
        raise InputError(f"{path}: cannot read this kind of file; give one of {', '.join(OPENERS)}")
    table = opener(path, options, roles)
    if not any(table.columns):
        raise InputError(f"{path}: the file has no rows")
    if (
        table.alternatives and options.no_header and not options.header_row
    ):  # it may be meant for another file
        raise table.error(1, "this is a header, though the file is said to have none", *table.alternatives)
    return with_nested(without_question_rows(table), roles)
