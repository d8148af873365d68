import re
import shlex

import pytest

from tests.tuning.launching import ROOT, Machine


@pytest.mark.journey
def test_the_tutorials_commands_run_as_written(tmp_path, tiny_bert):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    machine = Machine(tmp_path, {})
    try:
        # MiniLM and BERT-base would take minutes.
        tiny = [f"--set={name}={tiny_bert}" for name in ("encoder", "mlm")]
        tiny += ["--set=frozen_layers=0", "--set=max_tokens=64", "--set=episodes_per_step=2", "--trials=2"]
        script = "".join(blocks).replace("vhaf search own", f"vhaf search own {shlex.join(tiny)}")
        output = machine.start("bash", "-euo", "pipefail", "-c", script).finish()
    finally:
        machine.close()
    assert "160 rows: macro-F1" in output
    assert "models:/vhaf@champion is now version 1" in output
    assert "UserWarning" not in output
    assert re.search(r".\tThe package came a week late\.$", output, re.MULTILINE)
    assert "52 test rows that neither was trained" in output and "160 rows of held-out.csv" in output
