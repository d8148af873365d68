import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.vhaf.training.cases import KEYWORDS, keyword_rows, write_csv
from tuning.cli import main
from tuning.commands.reading import FLAGS
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError


@pytest.fixture
def check(tmp_path, capsys):
    """Runs the command with an encoder that makes a token of each word."""
    encoder = tmp_path / "encoder"
    encoder.mkdir()
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.enable_truncation(2)
    tokenizer.save(str(encoder / "tokenizer.json"))
    (encoder / "model.safetensors").touch()

    def check(*arguments, encoder=("--encoder", encoder)):
        with pytest.raises(SystemExit) as ended:
            main(["data", "check", *map(str, (*arguments, *encoder))])
        return ended.value.code, *capsys.readouterr()

    return check


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.csv"
    path.write_bytes(
        "id,Satz,labels\n1,a b c d e,[b]café[/b];\x1b[31mred\n2,a b c d,\x1b[31mred\n3,x,\n".encode("cp1252")
    )
    return path, "--text-column", "satz", "--encoding", "cp1252"


def test_json_has_the_sentences_classes_and_splits(check):
    code, out, _ = check("sample", "--json")
    summary = json.loads(out)
    assert (code, summary["sentences"], summary["problem"]) == (0, 800, None)
    assert sorted(name for names in summary["splits"].values() for name in names) == sorted(
        summary["classes"]
    )
    assert sum(summary["labels_per_sentence"].values()) == 800
    assert summary["overlap"] == {"train/val": 0, "train/test": 0, "val/test": 0}


def test_data_too_small_for_a_search_is_still_described(check, small):
    code, out, _ = check(*small, "--json", "--max-tokens", 4)
    summary = json.loads(out)
    assert code == 0
    assert summary["classes"] == {"\x1b[31mred": 2, "[b]café[/b]": 1}
    assert summary["files"][0]["ignored_columns"] == ["id"]
    assert summary["lengths"]["words"]["max"] == 5
    assert summary["truncated"]["sentences"] == 1
    assert "no shape works" in summary["problem"]


def test_the_report_shows_names_as_text(check, small):
    _, out, _ = check(*small)
    assert "too small  [b]café[/b]" in out
    assert "too small  \\x1b[31mred" in out
    assert "\x1b" not in out
    assert "unlabelled rows, left out: 1 (first: small.csv, row 4)" in out
    assert "Not ready for a search" in out


def test_data_that_will_get_own_is_described_as_own_reads_it(check, tmp_path):
    path = write_csv(tmp_path / "rows.csv", [*keyword_rows(60), ("so rare", ["rare"])])
    assert json.loads(check(path, "--json")[1])["task"] == "own"
    _, out, _ = check(path)
    assert "unlabelled rows, kept as background" in out
    assert "        1  rare" in out
    assert "too small" not in out.partition("New classes")[0] and "left out" not in out


def test_a_file_that_does_not_read_exits_with_2_and_one_line(check, small):
    code, out, error = check(small[0], "--json")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert "small.csv, line 2: not UTF-8" in error


def test_only_a_chosen_encoder_must_be_available(check, monkeypatch):
    def unavailable(name):
        raise InputError("no network")

    monkeypatch.setattr("vhaf.encoder.vocabulary.resolve", unavailable)
    assert check("sample")[0] == 2
    code, out, _ = check("sample", encoder=())
    assert code == 0
    assert "truncation was not counted: no network" in out


def test_every_reading_option_has_a_flag():
    assert list(FLAGS) == ReadOptions.names()


def test_the_command_imports_nothing_heavy():
    code = "import sys, tuning.commands.data; print({'numpy', 'pyarrow', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_first_file_with_options_stands_beside_its_suggestions(vhaf, fitted_model):
    def write(name, rows):
        Path(name).write_text("".join(f"7;{text};{'+'.join(own)}\n" for text, own in rows))

    Path("labelled").mkdir()
    write("labelled/first.csv", keyword_rows(100))
    write("pool.csv", [(text, []) for text, _ in keyword_rows(60, seed=9)])
    flags = ["--no-header", "--delimiter", ";", "--text-column", "2"]
    vhaf("suggest", fitted_model, "pool.csv", "--rows", 10, "--out", "labelled/next.xlsx", *flags)
    sheet = pd.read_excel("labelled/next.xlsx", dtype=object)
    sheet.loc[:3, "labels"] = "cost#negative; battery#positive"
    sheet.to_excel("labelled/next.xlsx", index=False)
    done = vhaf(
        "data", "check", "labelled", "--json", *flags, "--labels-column", "3", "--label-separator", "+"
    )
    found = json.loads(done.out)
    assert (found["classes"].keys(), found["files"][1]["polarities"]) == (KEYWORDS.keys(), 8)
    assert "rows not labelled yet, left out: 6" in " ".join(found["own"]["notes"])
    assert "next.xlsx: took the text from '2', the labels from 'labels'." in done.err
