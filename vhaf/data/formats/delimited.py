"""CSV and TSV. Python's reader takes the ragged rows and padded quotes that Arrow's refuses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path

from vhaf.data.columns import LABELS, Role
from vhaf.data.formats.header import HEAD_ROWS, header_of
from vhaf.data.formats.table import Rows, Table, numbered
from vhaf.data.formats.text import read_lines
from vhaf.data.limits import MAX_LINE_CHARACTERS
from vhaf.data.options import NO_DELIMITER, ReadOptions
from vhaf.data.questions import Answer

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


def open_delimited(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    quote = None if options.literal_quotes else '"'

    def parse(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
        # Being strict finds quotes that are left open, but would also refuse a space after a closing one.
        padding = re.compile(rf'(?<!")("(?:"")*) +(?={re.escape(delimiter)}|$)')
        lines = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
        return csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict)

    # The delimiter is the one under which some row is a header; failing that, the one that makes most cells.
    lines = list(islice(read_lines(path, options.encoding), HEAD_ROWS))
    heads: dict[str, list[list[str]]] = {}
    for candidate in options.delimiter or (",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"):
        heads[candidate] = []
        with suppress(csv.Error):  # reading the rows will say where
            heads[candidate].extend(parse(lines, candidate, strict=False))
    headers = {candidate: header_of(head, roles, options) for candidate, head in heads.items()}
    if any(each.rank for each in headers.values()):
        delimiter = max(heads, key=lambda candidate: headers[candidate].rank)
    elif "\t" in heads and 2 * sum("\t" in line for line in lines) > sum(
        not line.isspace() for line in lines
    ):
        delimiter = "\t"  # sentences have commas, and no tabs
    else:
        delimiter = max(heads, key=lambda candidate: sum(map(len, heads[candidate])))
    header, header_row, _, alternatives = headers[delimiter]
    first = next(filter(any, heads[delimiter]), [])
    marks = [mark for mark in ",;\t|:" if len(first) == 1 and mark in first[0]]
    alternatives = [*(Answer({"delimiter": mark.replace("\t", "tab")}) for mark in marks), *alternatives]
    if not header_row or re.search(r"\d-$", options.labels_column or ""):  # then rows may differ in length
        with suppress(csv.Error):
            widths = map(len, parse(read_lines(path, options.encoding), delimiter, strict=False))
            header = numbered(header, max(widths, default=0))

    def rows(positions: Sequence[int]) -> Rows:
        number, width = 0, 0
        try:
            for number, cells in enumerate(parse(read_lines(path, options.encoding), delimiter, True), 1):
                if number <= header_row:
                    continue
                if not width and any(cells):  # some programs end every row but the header with a delimiter
                    width = len(header) if any(cells[len(header) :]) else max(len(header), len(cells))
                if len(cells) > len(header) and any(cells[len(header) if len(cells) == width else 0 :]):
                    tail = Answer({"labels_column": f"{len(header)}-"}, "the further cells are labels")
                    raise table.error(
                        number,
                        f"{len(cells)} cells under a header of {len(header)}; "
                        f"put double quotes around any cell with {delimiter!r} in it",
                        *([tail] if LABELS.matches(header[-1:]) else alternatives),
                    )
                cells += [""] * (len(header) - len(cells))
                yield number, [cells[at] for at in positions]
        except csv.Error:
            raise table.error(
                number + 1,
                'a quoted cell does not end where it should; close it, and double any quote inside it ("")',
                Answer({"literal_quotes": True}, "quotes are only text"),
            ) from None

    def with_their_spaces() -> Rows:
        """Those that `parse` takes for padding."""
        plain = csv.reader(read_lines(path, options.encoding), delimiter=delimiter, quotechar=quote)
        stored = chain(islice(plain, header_row, None), repeat([]))
        for (number, cells), own in zip(rows(range(len(header))), stored, strict=False):
            pairs = zip(cells, chain(own, repeat("")), strict=False)
            yield (
                number,
                [full if full.replace(" ", "") == cell.replace(" ", "") else cell for cell, full in pairs],
            )

    table = Table(
        path,
        header,
        rows,
        "row",
        header_row,
        typed_rows=with_their_spaces,
        delimiter=None if delimiter == NO_DELIMITER else delimiter,
        alternatives=alternatives,
    )
    return table
