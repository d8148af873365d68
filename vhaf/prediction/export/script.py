"""Labels texts with the export in this folder, as `vhaf predict --json` does, without vhaf installed.

    pip install -r requirements.txt
    python predict.py reviews.csv --text-column review

Or from Python, with this folder on `sys.path`:

    from predict import load
    for found in load().predict(["The package came a week late. The price was fair."]):
        print(found.labels, found.polarity)
"""

import argparse
import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vhaf.prediction.classifier import Classifier

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER / "runtime.zip"))  # the modules of vhaf that run an export


def load(*, exact: bool = False) -> "Classifier":
    """With `exact`, it computes in float32 even where int8 was found harmless."""
    from vhaf.prediction.export.runtime import open_export

    return open_export(FOLDER, exact=exact)


def _cells(lines: Iterator[str], kind: str, column: str) -> Iterator[object]:
    if kind in ("", ".txt"):
        yield from lines
    elif kind == ".jsonl":
        for number, record in enumerate(map(json.loads, filter(str.strip, lines)), 1):
            if not isinstance(record, dict) or column not in record:
                raise ValueError(f"record {number} has no field {column!r}; name the text with --text-column")
            yield record[column]
    elif kind == ".csv":
        csv.field_size_limit(2**31 - 1)
        rows = csv.reader(lines, strict=True)
        if column not in (header := next(rows, [])):
            raise ValueError(f"found no column {column!r} among {header}; name the text with --text-column")
        for number, row in enumerate(rows, 2):
            if row and len(row) != len(header):
                raise ValueError(f"row {number} has {len(row)} cells, and the header has {len(header)}")
            yield row[header.index(column)] if row else ""
    else:
        raise ValueError("this script reads .txt, .csv and .jsonl files; `vhaf predict` reads other kinds")


def main() -> None:
    from vhaf.data.cells import cell_text

    parser = argparse.ArgumentParser(description="Print a line of JSON with the labels of each text.")
    parser.add_argument("input", help="a .csv or .jsonl file, a .txt file with a text on each line, or -")
    parser.add_argument("--text-column", default="text", metavar="NAME", help="default: text")
    parser.add_argument("--threshold", type=float, metavar="0.7", help="one threshold for every class")
    parser.add_argument("--top", type=int, metavar="N", help="at most so many labels for a text")
    parser.add_argument("--exact", action="store_true", help="compute in float32, never in int8")
    flags = parser.parse_args()
    try:
        with open(0 if flags.input == "-" else flags.input, encoding="utf-8-sig") as lines:  # noqa: PTH123
            texts = map(cell_text, _cells(lines, Path(flags.input).suffix.lower(), flags.text_column))
            for found in load(exact=flags.exact).predict(texts, threshold=flags.threshold, top=flags.top):
                print(json.dumps(found.as_dict()))
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        sys.stdout = None
    except UnicodeError:
        parser.exit(2, f"error: {flags.input} is not UTF-8 text; save it as UTF-8\n")
    except (OSError, ValueError, csv.Error) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
