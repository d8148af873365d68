"""How to read a user's files, where the files themselves do not settle it."""

import io
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from vhaf.data.polarity import stated_polarities
from vhaf.settings import Settings

NO_DELIMITER = "\x1f"  # no file has it
_DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "none": NO_DELIMITER}


class ReadOptions(Settings):
    """A study's `read` section. Each key is also a command-line flag."""

    model_config = Settings.model_config | {"coerce_numbers_to_str": True}  # a sheet may be called 2024

    text_column: str | None = None
    labels_column: str | None = None  # or several, separated by commas
    ignore_columns: str | None = None  # separated by commas
    answer_column: str | None = None  # says whether the row's label holds
    polarity_column: str | None = None  # says how the row's labels were judged
    polarity_values: str | None = None  # gut=positive,schlecht=negative; "none" where names stay whole
    no_polarity: bool = False
    blank_rows: Literal["none", "unlabelled"] | None = None  # have no class, or are not labelled yet
    skip_labels: str | None = None  # that mark a row as passed over, separated by commas; or "none"
    corrections: str | None = None  # files whose labels replace those of other files; or "none"
    absent: str | None = None  # what a cell holds where a row lacks the class
    class_names: str | None = None  # a file, or names separated by commas
    no_header: bool = False
    header_row: int | None = Field(None, ge=1)  # it wins over `no_header`
    label_separator: str | None = Field(default=None, min_length=1)  # "none" where a cell is always one label
    delimiter: str | None = None
    literal_quotes: bool = False  # quotes in a CSV or TSV file are text, and enclose nothing
    encoding: str = "utf-8"
    sheet: str | None = None
    descriptions: str | None = None  # a file
    split_seed: int = Field(default=0, ge=0)
    resplit: bool = False  # pool train, val and test files and split their classes anew

    def but(self, options: Mapping[str, Any]) -> Self:
        return self.parse(self.model_dump() | dict(options), "read")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding; try utf-8, utf-16 or cp1252") from None
        return name

    @field_validator("polarity_values")
    @classmethod
    def _pairs(cls, values: str | None) -> str | None:
        stated_polarities(values)
        return values

    @field_validator("label_separator")
    @classmethod
    def _line_break(cls, separator: str | None) -> str | None:
        return "\n" if separator == "\\n" else separator

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in _DELIMITER_WORDS:
            return _DELIMITER_WORDS[delimiter]
        if delimiter is not None and (
            len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'
        ):
            raise ValueError(f"give one character such as ';', or tab or none, not {delimiter!r}")
        return delimiter


DEFAULTS = ReadOptions()
