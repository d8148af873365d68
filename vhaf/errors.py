"""Failures that are shown to the user as one line, without a traceback."""


class VhafError(Exception):
    """Something failed or was refused. The message names the cause."""


class InputError(VhafError, ValueError):
    """A file, a setting or an argument is wrong. The command line exits with status 2."""


class NoEpisodesError(InputError):
    """The data reads well, but its classes do not give episodes on classes that training never saw."""


class DivergedError(VhafError):
    """The loss or the scores stopped being finite."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
