"""An export gives `predict`'s answers where nothing but its requirements is installed."""

import csv
import json
import re
import subprocess
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest

from tests.vhaf.training.cases import judged_rows, save_trained

ROOT = Path(__file__).parents[3]
SENTENCES = [text for text, _ in judged_rows(80, seed=5)]
REVIEWS = [
    *("\n".join(SENTENCES[at : at + 1 + at % 9]) for at in range(60)),
    *["", "n/a", "asdfgh", "  so good keyboard, cafe\u0301 [SEP] ", " ".join(SENTENCES)],
]


def answers(lines):
    return list(map(json.loads, lines.splitlines()))


def about(expected):
    return [line | {"scores": pytest.approx(line["scores"], abs=1e-4)} for line in expected]


def only_requirements(export, folder):
    """A Python that sees the pinned libraries and what they require, and nothing else."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    pins = dict(line.split("==") for line in (export / "requirements.txt").read_text().splitlines()[1:])
    assert list(pins) == ["joblib", "numpy", "onnxruntime", "regex", "sentencex", "tokenizers"]
    assert all(distribution(name).version == pin for name, pin in pins.items())
    required = (each for name in pins for each in distribution(name).requires or () if ";" not in each)
    for library in map(distribution, {*pins, *(re.match(r"[\w.-]+", each)[0] for each in required)}):
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(library.locate_file(top))
    return folder / "bin" / "python"


def run(python, *arguments, status=0, **options):
    done = subprocess.run([python, "-I", *arguments], capture_output=True, text=True, **options)
    assert (done.returncode, bool(done.stderr)) == (status, bool(status)), done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def reviews(vhaf):
    with Path("in.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([("id", "review"), *enumerate(REVIEWS)])
    return "in.csv", "--text-column", "review"


def test_the_script_and_the_documented_example_need_only_the_requirements(
    vhaf, reviews, tiny_bert, judging_model, tmp_path
):
    settings = {"polarity_weight": 1, "prefix": "so ", "max_tokens": 40}
    model = save_trained(tiny_bert, tmp_path / "model", judged_rows(99), 3, partner=judging_model, **settings)
    Path("support.csv").write_text("review,labels\nkeyboard,cable\n")
    vhaf("export", model, "--support", "support.csv", "--out", "DIR")
    python = only_requirements(Path("DIR"), tmp_path / "env")
    expected = answers(vhaf("predict", model, *reviews, "--support", "support.csv", "--exact", "--json").out)
    assert answers(run(python, "DIR/predict.py", *reviews)) == about(expected)
    assert len({str(each["polarity"]) for each in expected}) > 5

    page = (ROOT / "docs" / "how-to" / "deploy.md").read_text(encoding="utf-8")
    example = re.search(r"## Export.*?```python\n(.*?)```", page, re.DOTALL)[1]
    (found,) = answers(run(python, "DIR/predict.py", "-", input=re.search(r'\["(.*)"\]', example)[1]))
    assert run(python, "-c", example) == f"{found['labels']} {found['polarity']}\n"
    vhaf("export", judging_model, "--out", "DIR", "--force")  # though Python has left a compiled file there

    Path("in.jsonl").write_text('{"text": "so good battery"}\n\n{"body": ""}\n')
    Path("wide.csv").write_text("text\nso good, so bad\n")
    Path("old.txt").write_bytes("café".encode("cp1252"))
    for name, cause in {
        "in.jsonl": "record 2 has no field 'text'",
        "in.csv": "no column 'text'",
        "wide.csv": "row 2 has 2 cells",
        "old.txt": "not UTF-8",
        "DIR/rows.npy": "reads .txt, .csv and .jsonl",
    }.items():
        assert cause in run(python, "DIR/predict.py", name, status=2)


def test_an_export_of_format_2_keeps_its_answers(vhaf):
    released = ROOT / "tests" / "released" / "format-3"
    expected = answers((released / "export-predicted.jsonl").read_text())
    Path("in.txt").write_text("\n".join(each["text"] for each in expected))
    assert json.loads((released / "export" / "classifier.json").read_bytes())["format"] == 2
    assert answers(vhaf("predict", released / "export", "in.txt", "--json").out) == about(expected)


@pytest.mark.long
def test_the_requirements_install_into_an_empty_environment(vhaf, reviews, judging_model):
    vhaf("export", judging_model, "--out", "DIR")
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    subprocess.run(["env/bin/pip", "install", "--quiet", "-r", "DIR/requirements.txt"], check=True)
    expected = answers(vhaf("predict", judging_model, *reviews, "--json").out)
    assert answers(run("env/bin/python", "DIR/predict.py", *reviews)) == about(expected)
