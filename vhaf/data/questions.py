"""A file with several plausible readings gets a question. Its answers are tried before they are offered."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from vhaf.data.notes import COLUMNS_TAKEN
from vhaf.errors import InputError

_MOST_QUESTIONS, _MOST_FURTHER_ANSWERS = 4, 2

Read = TypeVar("Read")
Options = Mapping[str, Any]  # named as in a study's `read` section


class Answer(NamedTuple):
    options: Options
    when: str = ""  # it is the right one, where the flags do not say

    def __str__(self) -> str:
        flags = " ".join(_flag(name, value) for name, value in self.options.items())
        return f"{flags} if {self.when}" if self.when else flags


def _flag(name: str, value: object) -> str:
    flag, text = f"--{name.replace('_', '-')}", str(value)
    if value is True:
        return flag
    quoted = f"'{text}'" if text in (",", ":", ".") else shlex.quote(text)  # or it reads as punctuation
    return f"{flag}={quoted}" if text.startswith("-") else f"{flag} {quoted}"


class Question(InputError):
    def __init__(self, cause: str, *answers: Answer) -> None:
        # A comma after a flag would be pasted with it.
        offer = " or ".join(f"{each}{',' * bool(each.when)}" for each in answers).removesuffix(",")
        super().__init__(f"{cause}; pass {offer}" if answers else cause)
        self.cause, self.answers = cause, answers


def asking(read: Callable[[Options], Read]) -> Read:
    """`read` takes further options. Its question keeps only the answers that lead to a whole reading."""
    obstacles: list[str] = []

    def working(question: Question, so_far: Answer, depth: int) -> Iterator[Answer]:
        for options, when in question.answers if depth < _MOST_QUESTIONS else ():
            if options.items() <= so_far.options.items():
                continue
            answer = Answer({**so_far.options, **options}, " and ".join(filter(None, (so_far.when, when))))
            try:
                read(answer.options)
            except Question as further:
                yield from islice(working(further, answer, depth + 1), _MOST_FURTHER_ANSWERS)
                obstacles.append(further.cause)
            except InputError as error:
                obstacles.append(str(error))
            else:
                yield answer

    try:
        return read({})
    except Question as question:
        was_disabled, COLUMNS_TAKEN.disabled = COLUMNS_TAKEN.disabled, True  # these readings are only tried
        try:
            answers = {str(each.options): each for each in working(question, Answer({}), 0)}
        finally:
            COLUMNS_TAKEN.disabled = was_disabled
        besides = [] if answers else [each for each in obstacles if each != question.cause][:1]
        raise Question(". Besides: ".join([question.cause, *besides]), *answers.values()) from None
