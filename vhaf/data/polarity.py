"""The words for how an aspect was judged, which are not names of aspects."""

from vhaf.data.cells import plain_word

POLAR = frozenset(["pos", "positive", "neg", "negative", "conflict", "mixed"])
NEUTRAL = frozenset(["neu", "neut", "neutral"])
NOT_MENTIONED = frozenset(
    ["", "-", "none", "absent", "not mentioned", "not_mentioned", "unmentioned", "na", "n/a", "nan", "null"]
)


def is_polarity(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() in POLAR | NEUTRAL


def stated_absences(absent: str | None) -> set[str]:
    return set(map(plain_word, absent.split(","))) if absent else set()
