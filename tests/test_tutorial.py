import re

from tests.tuning.launching import ROOT, Machine, tiny_study


def test_the_tutorials_commands_run_as_written(tmp_path, tiny_bert):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    machine = Machine(tmp_path, tiny_study(tiny_bert))
    try:
        environment = {"VHAF_STUDY": str(machine.study)}  # in place of `quick`, which takes minutes
        output = machine.start(
            "bash", "-euo", "pipefail", "-c", "".join(blocks), environment=environment
        ).finish()
    finally:
        machine.close()
    assert "models:/vhaf@champion is now version 1" in output
    assert re.fullmatch(r".+\tThe package came a week late\.", output.splitlines()[-1])
