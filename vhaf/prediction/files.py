"""A support set from a user's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vhaf.data.options import ReadOptions
from vhaf.data.readers import descriptions_of, read_descriptions, read_labelled
from vhaf.errors import InputError
from vhaf.prediction.examples import Examples


def read_support(
    path: str | Path, options: ReadOptions, known: Sequence[str] = ()
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The arguments of `Model.with_support`, checked for a model that has the classes `known`."""
    examples = [{"text": text, "labels": labels} for text, labels in read_labelled(path, options)]
    try:
        classes = Examples.parse(examples, known=known).classes
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    described = read_descriptions(options.descriptions, options) if options.descriptions else {}
    descriptions = descriptions_of(classes, described)
    if options.descriptions and classes and not descriptions:
        raise InputError(f"{options.descriptions} describes none of the classes of {path}")
    return examples, descriptions
