"""The labels in a cell that is a list or an object, as programs write them."""

import ast
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from vhaf.data.cells import plain_word, tidy_text
from vhaf.data.columns import LABELS, POLARITY
from vhaf.data.limits import MAX_LABEL_CHARACTERS
from vhaf.data.notes import quoted
from vhaf.data.polarity import NOT_MENTIONED, Judged, is_polarity, likely_polarity, polarity_of
from vhaf.data.words import is_alphabetic

Labels = tuple[str, ...]

_WEIGHTS = (
    "score",
    "confidence",
    "probability",
    "prob",
    "value",
    "selected",
    "present",
    "accepted",
    "answer",
)
_REFUSALS = ("reject", "rejected", "ignore", "no", "false")
_WITHDRAWN = ("draft", "discarded", "rejected", "skipped", "cancelled")


def label_name(value: object) -> str:
    name = tidy_text(value)
    if len(name) > MAX_LABEL_CHARACTERS:
        raise ValueError(
            f"a label of {len(name):,} characters is over the limit of {MAX_LABEL_CHARACTERS:,}; "
            "check --labels-column"
        )
    aspect, _, judgement = name.rpartition("#")
    return (
        Judged.of(aspect.strip("# ") or aspect, polarity_of(judgement))
        if aspect and is_polarity(judgement)
        else name
    )


_known_name = lru_cache(maxsize=4096)(label_name)


def judged(labels: Labels, polarity: object) -> Labels:
    """With that word or small number as their polarity. What it means is settled for the whole file."""
    word = plain_word(polarity)
    if word in NOT_MENTIONED or not isinstance(polarity, str | int | float) or re.search(r"\d[.,]?\d", word):
        return labels
    return tuple(Judged.of(name, word) for name in labels)


def not_labels(cell: object) -> ValueError:
    return ValueError(
        f'cannot read {quoted(cell)} as labels; write them as ["a", "b"], '
        "or give the path to their names as the labels' column"
    )


def parsed(cell: Any) -> Any:
    """A list or an object that JSON, Python, NumPy or R has printed into a cell; any other cell as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{", "(", "c("))):
        return cell
    with suppress(ValueError):
        return from_json(cell)
    # NumPy prints no commas, and Python would join ['a' 'b'] into one name.
    literal = re.sub(
        r"""(['"])\s+(?=['"])""", r"\1,", cell.strip().removeprefix("c").replace("np.str_(", "(")
    )
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(literal)
    return cell


def _says_no(value: object) -> bool:
    return 0 <= value < 0.5 if isinstance(value, int | float) else str(value).casefold() in _REFUSALS


def is_denied(item: Any) -> bool:
    """Whether an object says that its own label does not hold, or was withdrawn."""
    return isinstance(item, dict) and (
        any(_says_no(item[key]) for key in _WEIGHTS if key in item)
        or item.get("was_cancelled") is True
        or str(item.get("status")).casefold() in _WITHDRAWN
        or any(
            str(item[key]).casefold() in NOT_MENTIONED for key in ("polarity", "sentiment") if item.get(key)
        )
    )


def listed_labels(cell: Any) -> Labels:
    """The items of a list are never split."""
    if isinstance(cell, dict):
        return _object_labels(cell)
    names: list[str] = []
    for item in cell if isinstance(cell, list | tuple | set) else [cell]:
        if isinstance(item, str):
            names.append(item if isinstance(item, Judged) else _known_name(item))
        elif isinstance(item, dict):
            names += _object_labels(item)
        elif isinstance(item, list | tuple | set):
            names += _tuple_labels(list(item))
        else:
            names.append(label_name(item))
    return tuple(filter(None, names))


def _object_labels(cell: dict[Any, Any]) -> Labels:
    """{"choices": […]}, {"category": "a", "polarity": …}, {"a": 1, "b": 0} or {"a": "positive"}."""
    keys, values = [str(key) for key in cell], list(cell.values())
    named = LABELS.matches(keys) or [at for at, key in enumerate(keys) if key == "name"]
    # Beside a category, an aspect is the term in the sentence.
    named = [at for at in named if "categor" in keys[at].casefold()] or named
    polarity = next((keys[at] for at in POLARITY.matches(keys) if values[at] is not None), "")
    if all(value is None or (isinstance(value, int | float) and 0 <= value <= 1) for value in values):
        if not (named and cell.keys() & {"score", "confidence"}):
            return listed_labels([name for name, value in cell.items() if value and not _says_no(value)])
    elif not named and all(map(_is_judgement, values)):
        given = [(name, value) for name, value in cell.items() if plain_word(value) not in NOT_MENTIONED]
        return sum((judged(listed_labels(name), value) for name, value in given), ())
    if isinstance(paths := cell.get("taxonomy"), list):
        return listed_labels(["/".join(listed_labels(path)) for path in paths])
    if len(named) != 1:
        raise not_labels(cell)
    names = values[named[0]]
    # Hugging Face keeps a list of objects as an object of lists.
    beside = [key for key in (*_WEIGHTS, polarity) if isinstance(cell.get(key), list)]
    if isinstance(names, list) and beside:
        rows = zip(names, *(cell[key] for key in beside), strict=False)
        return listed_labels([{"label": name} | dict(zip(beside, rest, strict=True)) for name, *rest in rows])
    return () if is_denied(cell) else judged(listed_labels(names), cell.get(polarity))


def _is_judgement(value: object) -> bool:
    """One word, or a number from -1 to 1."""
    word = plain_word(value)
    is_word = isinstance(value, str) and is_alphabetic(word) and word not in (*_REFUSALS, "yes", "true")
    return is_word or word in NOT_MENTIONED or bool(likely_polarity(word) or polarity_of(word))


def _tuple_labels(item: list[Any]) -> Labels:
    match item:
        case [int(), int(), str(name)]:  # a span
            return listed_labels(name)
        case [str(name), -1]:
            return judged(listed_labels(name), -1)
        case [str(name), int() | float() as score]:
            return () if _says_no(score) else listed_labels(name)
        case [str(name), polarity] if likely_polarity(plain_word(polarity)):
            return judged(listed_labels(name), polarity)
        case [_, str(name), *rest] if any(map(is_polarity, rest)):  # after its term
            return judged(listed_labels(name), next(filter(is_polarity, rest)))
        case [str() | None, str(name), polarity, *_] if _is_judgement(polarity):
            return judged(listed_labels(name), polarity)
    raise not_labels(item)
