import io
import sys

import pytest

from tuning.cli import main
from tuning.terminal import say


def test_a_letter_that_the_locale_lacks_is_escaped(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "ascii"))
    with pytest.raises(SystemExit):
        main(["--version"])
    say("99.40 ± 0.10†")
    assert written.getvalue().splitlines()[-1] == rb"99.40 \xb1 0.10\u2020"
