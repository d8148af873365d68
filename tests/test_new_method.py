import re
from pathlib import Path

from tests.vhaf.helpers import build_detector
from tests.vhaf.training.test_trainer import FAST, assert_learns
from vhaf.models import FEW_SHOT_HEADS


def test_the_documented_method_learns(tiny_bert, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "how-to" / "new-method.md").read_text(encoding="utf-8")
    (code,), names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {"__name__": "cosine"}
    exec(code, names)
    monkeypatch.setitem(FEW_SHOT_HEADS, "cosine", names["Cosine"])
    assert_learns(build_detector(tiny_bert, FAST | {"model": "cosine"}))
