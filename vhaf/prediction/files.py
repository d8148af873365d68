"""A support set from a user's files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vhaf.data.cells import folded, tidy_text
from vhaf.data.columns import CLASS, DESCRIPTION, TEXT
from vhaf.data.formats import OPENERS, open_table
from vhaf.data.formats.text import check_file, read_lines
from vhaf.data.label_objects import listed_labels
from vhaf.data.layouts import roles
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, merged_rows, read_descriptions, unknown_labels
from vhaf.data.sentences import Sentences
from vhaf.errors import InputError
from vhaf.prediction.examples import parse_examples

SupportFile = Sentences | dict[str, str]  # examples, or only names, each with its description or ""

_BULLET = re.compile(r"^([-*•–]|\d+[.)])\s+")
_BEFORE_DESCRIPTION = re.compile(r"\t|:\s|:$|：|\s[-–—=]\s")


def read_support_file(path: Path, options: ReadOptions) -> SupportFile:
    try:
        return Reader(options).sentences([path])[0]
    except InputError:
        with suppress(InputError, ValueError):
            if names := _names_alone(path, options):
                return names
        raise


def _names_alone(path: Path, options: ReadOptions) -> dict[str, str]:
    """A name on each line, a table of names with no sentence, or a file of descriptions."""
    if path.suffix.lower() not in OPENERS:
        check_file(path)
        return _listed(read_lines(path, options.encoding))
    options = options.but({"text_column": None, "labels_column": None})  # such a table has neither
    table = open_table(path, options, roles(options))
    if path.suffix.lower() == ".json" and not (TEXT.matches(table.columns) or CLASS.matches(table.columns)):
        return read_descriptions(path, options)
    if path.suffix.lower() == ".json" and table.columns == ["text"]:  # a list of strings
        return dict.fromkeys(filter(None, (tidy_text(name) for _, (name,) in table.rows([0]))), "")
    table = open_table(path, options, [CLASS])
    name, sentences = table.position(CLASS), TEXT.matches(table.columns)
    about = [at for at in DESCRIPTION.matches(table.columns) if at not in sentences][:1]
    others = [at for at, column in enumerate(table.columns) if column and at not in (name, *about)]
    if others and any(cell not in (None, "") for _, cells in table.rows(others) for cell in cells):
        return {}
    return {
        found: tidy_text(cells[1]) if about else ""
        for _, cells in table.rows([name, *about])
        for found in listed_labels(cells[0])
    }


def _listed(lines: Iterable[str]) -> dict[str, str]:
    """A list as people type it: `food`, `- food` or `food: the dishes and how they taste`."""
    lines = (line for line in lines if not line.startswith("```"))  # around a list that a chat wrote
    entries = list(dict.fromkeys(filter(None, (_BULLET.sub("", line.strip()) for line in lines))))
    pairs = [[*map(tidy_text, _BEFORE_DESCRIPTION.split(entry, 1)), ""][:2] for entry in entries]
    if pairs and CLASS.matches(pairs[0][:1]) and (not pairs[0][1] or DESCRIPTION.matches(pairs[0][1:])):
        entries, pairs = entries[1:], pairs[1:]
    # What is repeated is no name: a group, as in `billing: refund`, or the label of a sentence.
    are_described = len(dict(pairs)) == len(pairs) and all(name for name, _ in pairs)
    if tabbed := [pair for entry, pair in zip(entries, pairs, strict=True) if "\t" in entry]:
        # Sentences before their labels are a table that could not be read.
        return (
            dict(pairs) if are_described and sum(len(text) - len(name) for name, text in tabbed) > 0 else {}
        )
    return dict(pairs) if are_described else dict.fromkeys(map(tidy_text, entries), "")


def support_of(
    files: Sequence[SupportFile], descriptions: dict[str, str], known: Sequence[str], where: str
) -> dict[str, Any]:
    """The arguments of `Model.with_support`, checked for a model that has the classes `known`.

    A file says nothing of a class that it never names.
    """
    labelled = [file for file in files if isinstance(file, Sentences)]
    Reader().merge_spellings(labelled)
    unknown = unknown_labels(labelled, [[file] for file in labelled]) if labelled else {}
    examples: list[dict[str, Any]] = [
        {"text": text, "labels": labels}
        | ({"unknown_labels": sorted(unknown[text])} if text in unknown else {})
        for text, labels in merged_rows(labelled)
    ]
    named = {name: text for file in files if isinstance(file, dict) for name, text in file.items()}
    bare = [
        name
        for file in labelled
        for text, own in zip(file.texts, file.labels, strict=True)
        if not text
        for name in own
    ]
    have = {folded(name) for row in examples for name in row["labels"]}
    if names := sorted({folded(name): name for name in (*named, *bare) if folded(name) not in have}.values()):
        examples.append({"text": "", "labels": names})
    described = {name: text for name, text in (named | descriptions).items() if text}
    try:
        parse_examples(examples, described, known)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return {"examples": examples, "descriptions": described}
