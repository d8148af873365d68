"""`predict` and `suggest` before there is any label."""

import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.vhaf.training.cases import KEYWORDS, keyword_rows
from vhaf.data.options import DEFAULTS
from vhaf.data.row_split import ALWAYS_TRAINED, RowSplit, SplitOptions
from vhaf.encoder.vocabulary import MULTILINGUAL
from vhaf.errors import InputError
from vhaf.models.config import MINILM
from vhaf.prediction.files import read_support_file
from vhaf.prediction.themes import themes_of
from vhaf.prediction.untrained import encoder_for, untrained_detector

TRUTH = dict(keyword_rows(200))


@pytest.fixture
def tiny(vhaf, tiny_bert, monkeypatch):
    """A folder with an export and a list of classes, and the tiny encoder for every language."""
    monkeypatch.setattr("vhaf.prediction.untrained.encoder_for", lambda texts: str(tiny_bert))
    texts = [*TRUTH, "", "???"]
    pd.DataFrame({"id": range(len(texts)), "review": texts}).to_excel("export.xlsx", index=False)
    Path("classes.txt").write_text("battery\ncost: price\ndisplay: screen\n")
    return vhaf


def filled_in(path):
    sheet = pd.read_excel(path)
    sheet["labels"] = ["; ".join(TRUTH[text]) or "none" for text in sheet.review]
    sheet.to_excel(path, index=False)
    return sheet, RowSplit.load(str(Path(path).parent), SplitOptions())


def test_names_alone_tag_rows_and_say_that_they_are_rough(vhaf, cached_model, monkeypatch):
    cached_model(MINILM)
    Path("classes.txt").write_text("battery\nA17: delivery and shipping\nprice\n")
    lines = b"The battery died in an hour.\nThe delivery took three weeks.\n\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    printed = vhaf("predict", "--classes", "classes.txt", "-", "--json")
    assert [json.loads(line)["labels"] for line in printed.out.splitlines()] == [["battery"], ["A17"], []]
    assert "rough" in printed.err and MINILM in printed.err


def test_the_encoder_goes_by_the_language(cached_model):
    cached_model(MINILM)
    assert encoder_for(["The breakfast was cold and the waiter was rude."]) == MINILM
    assert encoder_for(["Das Frühstück war kalt und der Kellner unhöflich."]) == MULTILINGUAL
    assert encoder_for(["早餐是冷的，服务员很粗鲁"]) == MULTILINGUAL


def test_examples_need_no_model_either_and_no_warning(tiny):
    pd.DataFrame({"text": ["my battery", "the price"], "labels": ["battery", "cost"]}).to_csv("few.csv")
    assert "rough" not in tiny("predict", "--support", "few.csv", "export.xlsx", "--out", "tagged.xlsx").err
    tagged = pd.read_excel("tagged.xlsx")
    assert list(tagged) == ["id", "review", "labels"] and len(tagged) == len(TRUTH) + 2


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("export.xlsx", "--classes FILE"),
        ("one two export.xlsx", "one input"),
        ("--classes classes.txt export.xlsx --recall 0.9", "--threshold"),
        ("--classes classes.txt . --out tagged/", "needs a MODEL"),
        ("--classes classes.csv export.xlsx --out classes.csv --force", "would replace the input"),
    ],
)
def test_what_needs_more_says_so(tiny, arguments, remedy):
    Path("classes.csv").write_text("class\nbattery\ncost\n")
    assert remedy in tiny("predict", *arguments.split(), status=2).err


def test_half_of_the_first_rows_are_picked_by_class_and_only_train(tiny):
    tiny("suggest", "--classes", "classes.txt", "export.xlsx", "--rows", 60, "--out", "labelled/first.xlsx")
    sheet, split = filled_in("labelled/first.xlsx")
    reasons = {"drawn at random": 30} | {f"may be about {name}": 10 for name in KEYWORDS}
    assert sheet.suggested_because.value_counts().to_dict() == reasons
    picked = sheet[sheet.suggested_because != "drawn at random"]
    assert set(split.folds.rows.where(split.folds.fold_R == ALWAYS_TRAINED).texts) == set(picked.review)
    hits = [
        why.split()[-1] in TRUTH[text]
        for text, why in zip(picked.review, picked.suggested_because, strict=True)
    ]
    assert sum(hits) > 20  # chance would give 9


def test_with_no_classes_it_shows_themes_and_every_row_may_test(tiny):
    printed = tiny("suggest", "export.xlsx", "--rows", 60, "--out", "labelled/first.xlsx").out
    assert sum(map(float, re.findall(r"^ *([\d.]+)%", printed, re.MULTILINE))) == pytest.approx(100)
    sheet, split = filled_in("labelled/first.xlsx")
    assert list(sheet) == ["id", "review", "labels", "suggested_because"]
    assert len(split.test) + len(split.folds.validation) == 60
    assert "only 140 rows" in tiny("suggest", "export.xlsx", "--rows", 500, "--out", "labelled/more.csv").err


def test_a_pool_too_small_for_themes_still_gives_its_rows(tiny):
    Path("few.txt").write_text("my battery\n???\n")
    assert "too few" in tiny("suggest", "few.txt", "--out", "first.csv").err
    assert list(pd.read_csv("first.csv").text) == ["my battery"]
    Path("junk.txt").write_text("???\nn/a\n")
    assert "no row" in tiny("suggest", "--classes", "classes.txt", "junk.txt", "--out", "x.csv", status=2).err


def test_a_review_counts_for_the_theme_of_each_sentence(cached_model):
    cached_model(MINILM)
    ways = ["fine", "awful", "great", "slow", "okay", "poor"]
    texts = [f"Breakfast was {way}. Parking was {way}." for way in ways] + [
        f"{way} breakfast" for way in ways
    ]
    first, second = themes_of(untrained_detector(MINILM), texts)
    assert (len(first.rows), len(second.rows)) == (12, 6)
    assert "breakfast" in first.example.lower() and second.words[0] == "parking"


@pytest.mark.parametrize(
    "content",
    [
        "food: the dishes: hot or cold\nprice\n",
        "\ufeff- food - the dishes: hot or cold\r\n\r\n- price\r\n",
        "1. food = the dishes: hot or cold\n2) price:\n",
        "food\tthe dishes: hot or cold\nprice\t\n",
        "```text\nfood: the dishes: hot or cold\nprice\n```\n",
        "Class: description\nfood:  the dishes: hot or cold \nprice\nprice\n",
    ],
)
def test_a_list_of_classes_is_read_as_people_type_it(tmp_path, content):
    (path := tmp_path / "classes.txt").write_text(content, encoding="utf-8", newline="")
    assert read_support_file(path, DEFAULTS) == {"food": "the dishes: hot or cold", "price": ""}


def test_groups_and_labelled_sentences_are_no_descriptions(tmp_path):
    (path := tmp_path / "classes.txt").write_text("billing: refund\nbilling: invoice\ncheck-in\n")
    assert read_support_file(path, DEFAULTS) == dict.fromkeys(path.read_text().splitlines(), "")
    path.write_text("The soup was cold.\tfood\nFar too dear.\tprice\n")
    with pytest.raises(InputError):
        read_support_file(path, DEFAULTS)
