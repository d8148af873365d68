"""How an aspect was judged, and the words for it, which are not names of aspects."""

from typing import Self

from vhaf.data.cells import plain_word

POLARITIES = ("negative", "neutral", "positive")  # an array holds a polarity's position here, or -1
MIXED = "mixed"
_MEANINGS = {
    **dict.fromkeys(["neg", "negative", "-1"], "negative"),
    **dict.fromkeys(["neu", "neut", "neutral", "0"], "neutral"),
    **dict.fromkeys(["pos", "positive", "1"], "positive"),
    **dict.fromkeys(["conflict", MIXED], MIXED),
}
POLAR = frozenset(["pos", "positive", "neg", "negative", "conflict", "mixed"])
NEUTRAL = frozenset(["neu", "neut", "neutral"])
NOT_MENTIONED = frozenset(
    ["", "-", "none", "absent", "not mentioned", "not_mentioned", "unmentioned", "na", "n/a", "nan", "null"]
)


def is_polarity(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() in POLAR | NEUTRAL


def stated_absences(absent: str | None) -> set[str]:
    return set(map(plain_word, absent.split(","))) if absent else set()


def polarity_of(value: object) -> str:
    """One of `POLARITIES`, `MIXED`, or nothing."""
    return _MEANINGS.get(plain_word(value), "")


class Judged(str):
    """A label with its polarity. It equals its plain name, so only code that asks sees the polarity."""

    polarity: str

    @classmethod
    def of(cls, name: str, polarity: str) -> Self:
        label = cls(name)
        label.polarity = polarity
        return label
