import pytest

from tuning.terminal import redact, say


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:hunter2@host:5000/path",
        "https://hunter2@host",
        "postgresql+psycopg://ann:p@ss/hunter2@host/db",
        "s3://KEY:hunter2%2F@host/searches?region=eu",
        "abfs://host/searches?sv=1&sig=hunter2",
    ],
)
def test_a_secret_goes_and_the_host_stays(uri):
    shown = redact(f"cannot reach '{uri}' (refused)")
    assert "hunter2" not in shown
    assert "host" in shown
    assert shown.endswith("' (refused)")


@pytest.mark.parametrize(
    "text",
    ["models:/vhaf@champion", "http://127.0.0.1:5000/#/a?viewStateShareKey=trials", "sqlite:////a/b.db"],
)
def test_other_text_is_left_alone(text):
    assert redact(text) == text


def test_a_label_cannot_steer_the_terminal(capsys):
    say("food\x1b[2J")
    assert capsys.readouterr().out == "food\\x1b[2J\n"
