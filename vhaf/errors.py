"""Failures that are shown to the user as one line, without a traceback."""

from collections.abc import Iterator
from http.client import responses


class VhafError(Exception):
    """Something failed or was refused. The message names the cause."""


class InputError(VhafError, ValueError):
    """A file, a setting or an argument is wrong. The command line exits with status 2."""


class NoEpisodesError(InputError):
    """The data reads well, but its classes do not give episodes on classes that training never saw."""


class DivergedError(VhafError):
    """The loss or the scores stopped being finite."""


class NotExportable(VhafError):
    """This encoder or head does something that ONNX cannot."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and all that led to it. Libraries tend to hide the useful one behind a general one."""
    found: BaseException | None = error
    while found:
        yield found
        found = None if isinstance(found, VhafError) else found.__cause__ or found.__context__


def http_status(error: BaseException) -> int | None:
    answers = (getattr(each, "response", None) for each in causes(error))
    return next((each.status_code for each in answers if each is not None), None)


def is_of_proxy(error: BaseException) -> bool:
    """Each HTTP library has a class of this name."""
    return type(error).__name__ == "ProxyError"


def network_cause(error: BaseException) -> str:
    """Why a request failed, in a few words."""
    status, chain = http_status(error), list(causes(error))
    cause = f"HTTP {status} {responses.get(status, '')}".strip() if status else first_line(chain[-1])
    return f"the proxy failed: {cause}" if any(map(is_of_proxy, chain)) else cause
