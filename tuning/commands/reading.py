"""The flags that say how to read data files, shared by every command that reads them."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_args

import typer

from tuning.terminal import complain, one_line
from vhaf.data.notes import COLUMNS_TAKEN

ReadFlags = dict[str, Any]  # the flags that were given, named as in a study's `read` section


def _flag(kind: type, metavar: str, purpose: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=purpose, rich_help_panel="Reading data")]


def _switch(name: str, purpose: str) -> Any:
    return Annotated[bool | None, typer.Option(name, help=purpose, rich_help_panel="Reading data")]


FLAGS = {
    "text_column": _flag(str, "NAME", "The column of the sentences: a name, a path or a position."),
    "labels_column": _flag(str, "NAME", "The column of the labels, or several: a,b,c or 2-5 or 2-."),
    "ignore_columns": _flag(str, "A,B", "Columns to leave out."),
    "answer_column": _flag(str, "NAME", "The column that says whether a row's label holds."),
    "polarity_column": _flag(str, "NAME", "The column that says whether a row's label is praised."),
    "polarity_values": _flag(str, "A=B,…", "What your polarities mean: gut=positive,schlecht=negative."),
    "no_polarity": _switch("--no-polarity", "Read the aspects alone, without their polarities."),
    "blank_rows": _flag(str, "MEANING", "'none' if they have no class, 'unlabelled' if they wait for one."),
    "skip_labels": _flag(str, "A,B", "Labels that mark a row as passed over, or 'none'."),
    "corrections": _flag(str, "FILE", "The file whose labels win where two files disagree, or 'none'."),
    "absent": _flag(str, "VALUE", "What a cell holds where its class is absent, or 'none'."),
    "class_names": _flag(str, "FILE", "Names for numbered classes: one on each line, or a,b,c."),
    "no_header": _switch("--no-header", "The first row is data, and columns are called 1, 2, …"),
    "header_row": _flag(int, "N", "The row of the header, counted from 1. The rows above it are skipped."),
    "label_separator": _flag(str, "TEXT", "What separates the labels in a cell, 'none' or 'some-commas'."),
    "delimiter": _flag(str, "CHARACTER", "What separates the cells of a CSV file, 'tab' or 'none'."),
    "literal_quotes": _switch("--literal-quotes", "Quotes in a CSV or TSV file are only text."),
    "encoding": _flag(str, "NAME", "The encoding of text files, if not UTF-8: cp1252, utf-16, …"),
    "sheet": _flag(str, "NAME", "The sheet of an Excel workbook."),
    "descriptions": _flag(str, "FILE", "A file with a description of each class."),
    "split_seed": _flag(int, "N", "The seed of the split, for data that has none."),
    "resplit": _switch("--resplit", "Pool train, val and test files and split their classes anew."),
}


SUPPORT_PREFIX = "support_"
_SUPPORT_FLAGS = {
    SUPPORT_PREFIX + name: Annotated[
        get_args(flag)[0],
        typer.Option(
            f"--support-{name.replace('_', '-')}",
            help=f"As --{name.replace('_', '-')}, for --support alone.",
            hidden=name not in ("text_column", "labels_column", "delimiter", "encoding", "sheet"),
            rich_help_panel="Reading data",
        ),
    ]
    for name, flag in FLAGS.items()
    if name not in ("corrections", "descriptions", "split_seed", "resplit")
}


class _Once(logging.Handler):
    """A folder's files mostly have the same columns, and then the first speaks for all."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (columns := str(record.__dict__["columns"])) not in self.said:
            self.said.add(columns)
            complain(one_line(record.getMessage()))


@contextmanager
def _saying_the_columns() -> Iterator[None]:
    """On standard error, so that JSON stays clean."""
    COLUMNS_TAKEN.addHandler(handler := _Once())
    try:
        yield
    finally:
        COLUMNS_TAKEN.removeHandler(handler)


def with_read_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show the flags in place of a command's parameter `read: ReadFlags`, which gets those given.

    @app.command()
    @with_read_flags
    def check(data: str, *, read: ReadFlags) -> None:
        options = ReadOptions.parse(read, "read")
    """

    has_support = "support" in inspect.signature(command).parameters
    flags = FLAGS | _SUPPORT_FLAGS if has_support else FLAGS

    @functools.wraps(command)
    def wrapper(*arguments: Any, **values: Any) -> None:
        given = {name: value for name in flags if (value := values.pop(name, None)) is not None}
        with _saying_the_columns():
            command(*arguments, **values, read=given)

    parameters = [
        own for own in inspect.signature(command, eval_str=True).parameters.values() if own.name != "read"
    ]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in flags.items()
    ]
    # Typer builds the command line from these two.
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
