import re
from pathlib import Path

from tests.vhaf.episodic.test_training import FAST, assert_learns
from tests.vhaf.helpers import build_detector
from vhaf.models import HEADS


def test_the_documented_method_learns(tiny_bert, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "new-method.md").read_text(encoding="utf-8")
    (code,), names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {"__name__": "cosine"}
    exec(code, names)
    monkeypatch.setitem(HEADS, "cosine", names["Cosine"])
    assert_learns(build_detector(tiny_bert, FAST | {"model": "cosine"}))
