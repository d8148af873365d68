from pathlib import Path

import pytest

ROWS = "text,polarity_cost\nthe price was so,positive\nmy screen is it,\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict MODEL in.csv --exact --out out.csv", "out.csv"),
        ("suggest MODEL in.csv --out out.csv", "out.csv"),
        ("summary in.csv --out out.html", "out.html"),
        ("summary in.csv", "in.summary.html"),
    ],
)
def test_a_file_is_replaced_only_by_force_and_is_checked_before_any_work(vhaf, fitted_model, command, name):
    Path(name).write_text("corrected last week")
    assert "pass --force" in vhaf(*command.split(), status=2).err  # neither the model nor the input exists
    assert Path(name).read_text() == "corrected last week"
    Path("in.csv").write_text(ROWS)
    vhaf(*(fitted_model if word == "MODEL" else word for word in command.split()), "--force")
    assert "the price was so" in Path(name).read_text()


def test_not_even_force_lets_suggestions_replace_their_pool(vhaf, fitted_model):
    Path("in.csv").write_text(ROWS)
    assert "the input" in vhaf("suggest", fitted_model, "in.csv", "--out", "in.csv", "--force", status=2).err
