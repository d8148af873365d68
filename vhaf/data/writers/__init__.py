"""Writes a table with further columns. The file is whole or absent, and no text becomes a formula."""

from pathlib import Path

from vhaf.data.writers.output import OutputTable
from vhaf.data.writers.plain import write_csv, write_json_lines, write_parquet
from vhaf.data.writers.workbook import write_workbook
from vhaf.errors import InputError
from vhaf.outputs import check_free, new_output

WRITERS = {
    ".csv": write_csv,
    ".tsv": write_csv,
    ".xlsx": write_workbook,
    ".xlsm": write_workbook,
    ".parquet": write_parquet,
    ".jsonl": write_json_lines,
}


def check_target(path: Path, force: bool = False) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"--out: cannot write {path.name}; end it in {', '.join(WRITERS)}")
    if not path.parent.is_dir():
        raise InputError(f"--out: there is no folder {path.parent}")
    check_free(path, force)


def write_table(path: Path, output: OutputTable, force: bool = False) -> None:
    with new_output(path, force) as partial:
        WRITERS[path.suffix.lower()](partial, output)
