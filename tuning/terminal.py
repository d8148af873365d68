"""Lines for the user: without credentials, and with no control character from their data."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BREAKS_A_LINE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """For tables of users' names and sentences, which must neither break a line nor turn it round."""
    return _BREAKS_A_LINE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(redact(text)), flush=True)


def complain(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr, flush=True)


_USER_AND_PASSWORD = re.compile(r"(?<=://)[^\s'\"]*:[^\s]*@|(?<=://)[^\s/@]+@")
_SECRET_ARGUMENT = re.compile(
    r"(?i)(?<=[?&])(?!viewStateShareKey=)([\w-]*(?:key|secret|token|password|pwd|sig|signature)=)[^&\s'\"]+"
)


def redact(text: str) -> str:
    return _SECRET_ARGUMENT.sub(r"\1***", _USER_AND_PASSWORD.sub("***@", text))
