"""Lines for the user: without credentials, and with no control character from their data."""

import re
import sys

from tuning.redaction import redact

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(redact(text)), flush=True)


def complain(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr, flush=True)
