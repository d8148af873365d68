"""Predicting, serving and exporting reach no other machine, and leave nothing in the user's home."""

import re
import shutil
import sys
from contextlib import closing

import pytest

from tests.tuning.commands.test_serve import Served
from tests.tuning.launching import ROOT, Machine

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


class Audited(Machine):
    """Its environment is bare, so only the product can turn telemetry off."""

    def start(self, *command, **options):
        trace = self.folder / f"trace-{len(list(self.folder.glob('trace-*')))}"
        strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg", "-o", trace]
        return super().start(*strace, *command, **options)


def test_predict_export_its_example_and_serve_keep_to_this_machine(fitted_model, tmp_path):
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs" / "how-to" / "deploy.md").read_text(), re.DOTALL
    )[1]
    with closing(Audited(tmp_path, {})) as machine:
        (machine.cwd / "in.txt").write_text("so price")
        assert machine.start("vhaf", "predict", fitted_model, "in.txt").finish().startswith("cost")
        machine.start("vhaf", "export", fitted_model, "--out", "DIR").finish()
        assert machine.start(sys.executable, "-c", example).finish().startswith("[")
        server = Served(machine, fitted_model)
        assert server.ask({"inputs": ["so price"]})[0]["labels"] == ["cost"]
        server.launched.process.children()[0].terminate()
        server.launched.process.wait(20)
    traced = "".join(path.read_text() for path in tmp_path.glob("trace-*"))
    assert set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', traced)) - {"::1"} == {
        "127.0.0.1"
    }
    assert list(machine.home.rglob("*")) == []
