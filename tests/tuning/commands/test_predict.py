import io
import json
import sys
from pathlib import Path

import pytest

import vhaf
from tests.vhaf.prediction.cases import save_untrained, support_rows
from tuning.cli import main

ROWS = [*support_rows(3, 2), {"text": "We will see about that.", "labels": []}]
TEXTS = [ROWS[0]["text"], "", ROWS[-1]["text"], ROWS[3]["text"]]


@pytest.fixture(scope="module")
def folder(tiny_bert, tmp_path_factory):
    return save_untrained(tiny_bert, tmp_path_factory.mktemp("model"))


@pytest.fixture
def predict(folder, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds support.jsonl and input.txt."""
    monkeypatch.chdir(tmp_path)
    Path("support.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    Path("input.txt").write_text("\n".join(TEXTS))

    def predict(*flags, model=folder, support="support.jsonl", source="input.txt"):
        with pytest.raises(SystemExit) as ended:
            main(["predict", str(model), "--support", support, source, *flags])
        out, err = capsys.readouterr()
        return ended.value.code, out.splitlines(), err

    return predict


@pytest.mark.parametrize("flags", [(), ("--explain",)])
def test_json_gives_what_the_api_gives(predict, folder, flags):
    status, lines, _ = predict("--json", "--exact", *flags)
    expected = vhaf.load(folder).with_support(ROWS).predict(TEXTS, explain=bool(flags))
    assert status == 0
    assert list(map(json.loads, lines)) == [prediction.as_dict() for prediction in expected]
    assert list(json.loads(lines[0])) == ["text", "labels", "scores", *["explanation"] * len(flags)]


def test_plain_output_has_the_labels_the_text_and_the_explanation(predict):
    labels, texts, reasons = zip(*(line.split("\t") for line in predict("--explain")[1]), strict=True)
    assert list(texts) == TEXTS
    assert [cell.split()[0] for cell in labels] == [*ROWS[0]["labels"], "-", "-", *ROWS[3]["labels"]]
    assert reasons[0].startswith(ROWS[0]["labels"][0] + ": ")


def test_a_row_with_line_breaks_and_escapes_stays_one_harmless_line(predict):
    Path("input.csv").write_text('id,text\n1,"two\nlines\t\x1b[2J"\n')
    (line,) = predict(source="input.csv")[1]
    assert line.split("\t")[1] == r"two lines \x1b[2J"


def test_a_csv_support_file_and_standard_input_give_the_same(predict, monkeypatch):
    rows = (f'"{row["text"]}",{";".join(row["labels"])}' for row in ROWS)
    Path("support.csv").write_text("\n".join(["text,labels", *rows]))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(TEXTS).encode())))
    assert predict("--json", support="support.csv", source="-")[:2] == predict("--json")[:2]


def test_descriptions_reach_the_model(predict, folder):
    descriptions = {ROWS[0]["labels"][0]: "price"}
    Path("about.json").write_text(json.dumps(descriptions))
    expected = next(vhaf.load(folder).with_support(ROWS, descriptions).predict(TEXTS))
    assert (
        json.loads(predict("--json", "--exact", "--descriptions", "about.json")[1][0]) == expected.as_dict()
    )


def test_long_rows_are_labelled_and_counted_on_standard_error(predict):
    assert predict()[2] == "support.jsonl: took the text from 'text', the labels from 'labels'.\n"
    Path("input.txt").write_text("fit\n" + "fit " * 50_000)
    status, lines, err = predict("--json")
    assert (status, len(lines)) == (0, 2)
    assert "only their beginning was read: 1 (first: row 2)" in err


def test_the_progress_bar_stays_out_of_the_results(predict, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, lines, err = predict("--json")
    assert [json.loads(line)["text"] for line in lines] == TEXTS
    assert "4 rows" in err


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "bad.csv"), ("text,labels\n", "bad.csv"), ("text,labels\nx,a\ny,a\n", "only the class 'a'")],
)
def test_a_bad_support_file_is_refused_before_the_model_is_loaded(predict, monkeypatch, content, message):
    monkeypatch.setattr("vhaf.prediction.model.load_on", lambda *_: pytest.fail("the model was loaded"))
    Path("bad.csv").write_text(content)
    status, lines, err = predict(support="bad.csv")
    assert (status, lines) == (2, [])
    assert message in err


@pytest.mark.parametrize(
    ("given", "message"), [({"model": "."}, "not a model folder"), ({"source": "absent.txt"}, "absent.txt")]
)
def test_a_wrong_path_is_named(predict, given, message):
    status, lines, err = predict(**given)
    assert (status, lines) == (2, [])
    assert message in err


def classes_of(result):
    status, lines, err = result
    assert status == 0, err
    return list(json.loads(lines[0])["scores"])


def test_a_reading_flag_holds_for_every_file_unless_the_support_has_its_own(predict):
    Path("input.csv").write_text("id,Kommentar\n1,Café\n", encoding="utf-8")
    Path("old.csv").write_text("text,labels\ndéjà vu,é\nfit,b\n", encoding="cp1252")
    flags, own = (
        ["--json", "--exact", "--text-column", "Kommentar"],
        "--support-encoding cp1252 --support-text-column text",
    )
    assert own in predict(*flags, source="input.csv", support="old.csv")[2]
    found = predict(*flags, *own.split(), source="input.csv", support="old.csv")
    assert (classes_of(found), json.loads(found[1][0])["text"]) == (["b", "é"], "Café")
    assert "absent" in predict("--text-column", "absent", source="input.csv")[2]


def test_a_file_of_one_column_is_read_whatever_its_header(predict):
    Path("input.csv").write_text("What did you think?\nSmall, but good\nfit\n")
    lines = predict("--exact", source="input.csv")[1]
    assert [line.split("\t")[1] for line in lines] == ["Small, but good", "fit"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "price\nsize\n"),
        ("a.csv", "labels\nprice\nsize\n"),
        ("a.csv", "text,labels\n,price\n,size\n"),
        ("a.csv", "class,description\nprice,what it costs\nsize,\n"),
        ("a.json", '["price", "size"]'),
        ("a.json", '{"price": "what it costs", "size": "how it fits"}'),
    ],
)
def test_a_support_file_may_hold_only_names(predict, name, content):
    Path(name).write_text(content)
    assert classes_of(predict("--json", "--exact", support=name)) == ["price", "size"]


def test_a_second_support_file_leaves_the_first_ones_classes_alone(predict):
    Path("more.csv").write_text("text,labels\nThe screen is small.,~screen\n")
    before, after = (predict("--json", "--exact", *flags)[1] for flags in ([], ["--support", "more.csv"]))
    for old, new in zip(*(map(json.loads, lines) for lines in (before, after)), strict=True):
        assert new["scores"] == pytest.approx(old["scores"] | {"~screen": new["scores"]["~screen"]}, abs=1e-4)
