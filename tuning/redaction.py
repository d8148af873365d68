"""Keeps the credentials in a URI out of logs, tags and the record."""

import re

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^\s'\"]*:[^\s]*@|(?<=://)[^\s/@]+@")
_SECRET_ARGUMENT = re.compile(
    r"(?i)(?<=[?&])(?!viewStateShareKey=)([\w-]*(?:key|secret|token|password|pwd|sig|signature)=)[^&\s'\"]+"
)


def redact(text: str) -> str:
    return _SECRET_ARGUMENT.sub(r"\1***", _USER_AND_PASSWORD.sub("***@", text))
