"""Turns English praise into a complaint about the same aspects, and back, by exchanging words of opinion.

Where complaints are rare, a model learns an aspect by its praise, and then misses it when it is criticised.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

_WORD = re.compile(r"[\w'’-]+")
_NEGATION = re.compile(r"\b(not|no|never|cannot|hardly|nothing)\b|n['’]t\b", re.IGNORECASE)
_COPULAS = (" is ", " was ", " are ", " were ")
_NEGATED_SHARE = 0.3  # of the words after a copula
_ENGLISH, _ENGLISH_SHARE = re.compile(r"\b(the|and|it|this|with|my|very|were)\b", re.IGNORECASE), 1 / 3


def is_english(texts: Sequence[str]) -> bool:
    """Other languages have the same words in other senses, as German has "fast" and "Bad"."""
    return sum(bool(_ENGLISH.search(text)) for text in texts) > _ENGLISH_SHARE * len(texts)


@cache
def _antonyms(of_praise: bool) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("antonyms.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        sides = line.split("\t")
        for word in sides[of_praise].split():
            found.setdefault(word, []).extend(sides[not of_praise].split())
    return found


def opposite(text: str, is_praise: bool, opinions: int, generator: np.random.Generator) -> str | None:
    """None unless each of its `opinions` may have a known word, and nothing in it points the other way."""
    own, other, words = _antonyms(is_praise), _antonyms(not is_praise), _WORD.findall(text.lower())
    if sum(word in own for word in words) < opinions or other.keys() & words or _NEGATION.search(text):
        return None

    def exchanged(found: re.Match[str]) -> str:
        if (word := found[0].lower()) not in own:
            return found[0]
        if text.endswith(_COPULAS, 0, found.start()) and generator.random() < _NEGATED_SHARE:
            return f"not {found[0]}"
        return str(generator.choice(own[word]))

    return _WORD.sub(exchanged, text)
