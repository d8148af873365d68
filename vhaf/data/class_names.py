"""Names for classes that a file gives as numbers, or as the positions of a 0/1 vector."""

import re
from pathlib import Path

from vhaf.data.cells import tidy_text
from vhaf.data.formats.json_records import read_document
from vhaf.data.formats.table import Table
from vhaf.data.formats.text import check_file, read_lines
from vhaf.data.label_objects import Labels
from vhaf.data.notes import quoted
from vhaf.data.options import ReadOptions
from vhaf.data.sentences import Sentences
from vhaf.errors import InputError

ASK = "their names, separated by commas or in a file with one on each line, go into --class-names"
_SHARE = re.compile(r"0(\.\d*)?|1(\.0*)?|true|false", re.IGNORECASE)
_NUMBERED = re.compile(r'"?(\d+)"?\s*[,;:\t]\s*"?(.+?)"?')


def with_names(table: Table, found: Sentences, options: ReadOptions) -> Sentences:
    distinct = set(found.labels) - {()}
    vectors = _as_vectors(distinct) if len(found.label_columns) == 1 else {}
    if not (vectors or (options.class_names and all(name.isdecimal() for row in distinct for name in row))):
        return found
    width = len(next(iter(vectors.values()), ()))
    if not options.class_names:
        raise table.error(
            0, f"{quoted(found.label_columns[0])} holds a 0 or 1 for each of {width} classes; {ASK}"
        )
    names = read_class_names(options.class_names, options)
    if vectors:
        if len(names) != width:
            raise table.error(0, f"the rows have {width} positions, and --class-names has {len(names)} names")
        ordered = [names[number] for number in sorted(names)]
        named = {
            row: tuple(name for name, has in zip(ordered, own, strict=True) if has)
            for row, own in vectors.items()
        }
    else:
        if nameless := {int(name) for row in distinct for name in row} - names.keys():
            raise table.error(
                0,
                f"--class-names has no name for {max(nameless)}; its names count from 0, "
                "unless each line has a number, as in 1,food",
            )
        named = {row: tuple(names[int(name)] for name in row) for row in distinct}
    found.labels = [named.get(row, ()) for row in found.labels]
    return found


def _as_vectors(rows: set[Labels]) -> dict[Labels, list[bool]]:
    """Empty unless every row is as many zeros and ones, which no list of class numbers would be."""
    found = {}
    for row in rows:
        parts = " ".join(row).lower().split()
        if len(parts) < 2 or not all(map(_SHARE.fullmatch, parts)):
            return {}
        found[row] = [part == "true" or (part != "false" and float(part) >= 0.5) for part in parts]
    return found if len(set(map(len, found.values()))) == 1 else {}


def read_class_names(given: str, options: ReadOptions) -> dict[int, str]:
    path = Path(given).expanduser()
    if "," in given and not (len(given) < 255 and path.exists()):
        return dict(enumerate(map(tidy_text, given.split(","))))
    check_file(path)
    if path.suffix.lower() == ".json":
        return _from_json(path, read_document(path, options))
    lines = [line.strip() for line in read_lines(path, options.encoding) if not line.isspace()]
    pairs = [_NUMBERED.fullmatch(line) for line in lines]
    if len(lines) > 1 and all(pairs[1:]):  # the first may be a header
        return {int(pair[1]): tidy_text(pair[2]) for pair in pairs if pair}
    return dict(enumerate(map(tidy_text, lines)))


def _from_json(path: Path, document: object) -> dict[int, str]:
    if isinstance(document, dict):
        document = document.get("id2label", document)
    pairs = (
        document.items()
        if isinstance(document, dict)
        else enumerate(document)
        if isinstance(document, list)
        else ()
    )
    ordered = [(value, key) if isinstance(value, int) else (key, value) for key, value in pairs]
    if not (ordered and all(str(number).isdecimal() and isinstance(name, str) for number, name in ordered)):
        raise InputError(f'{path}: expected names, as in ["food", "price"] or {{"0": "food", "1": "price"}}')
    return {int(number): tidy_text(name) for number, name in ordered}
