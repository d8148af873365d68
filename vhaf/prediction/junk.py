"""Answers that say nothing. An encoder has never seen their like, and finds some class in them."""

import re
import unicodedata
from itertools import pairwise

from vhaf.data.words import words
from vhaf.encoder.reader import TextReader

_LONGEST = 40  # characters; a longer text is left to the model, unless it has no letter
_PLACEHOLDERS = {
    "na",
    "n/a",
    "n.a",
    "nan",
    "nil",
    "none",
    "null",
    "nothing",
    "no comment",
    "no comments",
    "tbd",
    "idk",
    "test",
}
_JUDGEMENT = re.compile(
    r"""(?<![\d/])\d+([.,]\d+)?\s*/\s*\d+(?![\d/]) | \d\s*\* | ^[+-]\d+$ | ^\*+$ | ^[A-F][+-]+$  # a rating
    | [:;=][-'^]?[()\[\]|*] | ^[:;=xX][-']?[DPpOo/\\]+$ | [()][-']?[:;]  # a face
    | </?3 | \^_*\^ | [->T]_+[-<T]""",
    re.VERBOSE,
)
_KEYS = {
    key: (row, column)
    for row, keys in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, key in enumerate(keys)
}


def is_junk(text: str, reader: TextReader) -> bool:
    """No letter, rating, face or currency sign; a placeholder; or a run along the keyboard."""
    if len(text) <= _LONGEST and _JUDGEMENT.search(text.strip()):
        return False
    if not any(each.isalpha() or unicodedata.category(each) in ("So", "Sc") for each in text):
        return True
    if len(text) > _LONGEST:
        return False
    plain = text.casefold().strip(" \t\r\n.,;:!?#-_()[]<>")
    found = words(plain)
    return plain in _PLACEHOLDERS or (bool(found) and all(_is_mashed(word, reader) for word in found))


def _is_mashed(word: str, reader: TextReader) -> bool:
    if not set(word) <= _KEYS.keys():
        return False
    if len(set(word)) == 1:
        return True
    places = pairwise(map(_KEYS.__getitem__, word))
    neighbours = sum(first[0] == second[0] and abs(first[1] - second[1]) <= 1 for first, second in places)
    looks_so = (len(word) >= 4 and neighbours >= 0.7 * (len(word) - 1)) or re.search("[^aeiouy]{6}", word)
    return bool(looks_so) and not reader.knows_word(word)
