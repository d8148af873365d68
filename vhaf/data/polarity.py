"""How an aspect was judged, and the words for it, which are not names of aspects."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple, Self

from vhaf.data.cells import plain_word

POLARITIES = ("negative", "neutral", "positive")  # an array holds a polarity's position here, or -1
NEGATIVE, POSITIVE = POLARITIES.index("negative"), POLARITIES.index("positive")
MIXED = "mixed"
_MEANINGS = {
    **dict.fromkeys(["neg", "negative", "-1"], "negative"),
    **dict.fromkeys(["neu", "neut", "neutral", "0"], "neutral"),
    **dict.fromkeys(["pos", "positive", "1", "+1"], "positive"),
    **dict.fromkeys(["conflict", MIXED], MIXED),
}
POLAR = frozenset(["pos", "positive", "neg", "negative", "conflict", "mixed"])
NEUTRAL = frozenset(["neu", "neut", "neutral"])
NOT_MENTIONED = frozenset(
    ["", "-", "none", "absent", "not mentioned", "not_mentioned", "unmentioned", "na", "n/a", "nan", "null"]
)
# These only word a question. Near spellings count, so that "positive" also stands for positif and positivo.
_HINTS = {
    word: polarity
    for polarity, words in [
        ("positive", "positive pozitif pozytywny good praise gut bon bueno bom olumlu"),
        ("positive", "положительный позитивный إيجابي सकारात्मक 好 正面 正向 积极 好评 ポジティブ 긍정"),
        ("negative", "negative negatif negatywny bad criticism schlecht mauvais malo ruim olumsuz"),
        ("negative", "отрицательный негативный سلبي नकारात्मक 差 负面 负向 消极 差评 ネガティブ 부정"),
        ("neutral", "neutral neutro neutre nötr нейтральный محايد तटस्थ 中性 中立 중립"),
    ]
    for word in words.split()
}
_MARKED = re.compile(r"(.+?)\s*(?:[#:=＃：]+\s*([^#:=＃：]*)|[(\[（]([^()\[\]（）]+)[)\]）])")
_SUFFIXED = re.compile(r"(.+?)(?:[\s_./|,-]+?(-1|[^\s_./|,-]+)|\s*([+-]))")
_PREFIXED = re.compile(r"(?:([^\W\d_]+)[\s_./|:#-]+|([+-])\s*)(.+)")
_SIGNS = {"+": "positive", "-": "negative"}


def is_polarity(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() in POLAR | NEUTRAL


def stated_absences(absent: str | None) -> set[str]:
    return set(map(plain_word, absent.split(","))) if absent else set()


def stated_polarities(values: str | None) -> dict[str, str]:
    """Of `gut=positive,schlecht=negative`."""
    pairs = (
        [part.rpartition("=") for part in values.split(",")]
        if values not in (None, "none") and values
        else []
    )
    if not all(word.strip() and is_polarity(polarity) for word, _, polarity in pairs):
        raise ValueError(
            f"write it as gut=positive,schlecht=negative,mittel=neutral or as none, not {values!r}"
        )
    return {plain_word(word): polarity_of(polarity) for word, _, polarity in pairs}


def polarity_of(value: object) -> str:
    """One of `POLARITIES`, `MIXED`, or nothing."""
    return _MEANINGS.get(plain_word(value), "")


@lru_cache(maxsize=4096)
def likely_polarity(word: str) -> str:
    """What a plain word seems to mean, if it is misspelt or in another language."""
    if is_polarity(word) or len(word) > 30:
        return polarity_of(word)
    near = get_close_matches(word.removeprefix("very "), _HINTS, 1, 0.9 if len(word) < 6 else 0.8)
    return _HINTS[near[0]] if near else ""


class Tagged(NamedTuple):
    """A name that may be an aspect and its polarity."""

    aspect: str
    word: str
    is_marked: bool  # as in food:positive and food (positive), and unlike "false positive"


def ways_to_split(name: str) -> list[Tagged]:
    found = []
    for pattern in _MARKED, _SUFFIXED, _PREFIXED:
        if parts := pattern.fullmatch(name):
            aspect, *words = parts.groups()[::-1] if pattern is _PREFIXED else parts.groups()
            word = plain_word(words[0] or words[1])
            found.append(Tagged(aspect, _SIGNS.get(word, word), pattern is _MARKED))
    return found


class Judged(str):
    """A label with its polarity. It equals its plain name, so only code that asks sees the polarity."""

    polarity: str  # until a file's words are interpreted, as the file has it

    @classmethod
    def of(cls, name: str, polarity: str) -> Self:
        label = cls(name)
        label.polarity = polarity
        return label
