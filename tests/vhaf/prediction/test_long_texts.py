import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vhaf
from tests.vhaf.data.saved import stream_texts
from tests.vhaf.training.cases import KEYWORDS, keyword_rows, save_trained
from vhaf.data.rows import Rows
from vhaf.encoder.reader import TextReader
from vhaf.metrics.answers import answers_of

EMPTY = [f"{text.capitalize()}." for text, _ in keyword_rows(60, 5, share=0)]


def reviews(count, seed, sentences=6):
    rows = keyword_rows(count * sentences, seed, share=0.08)
    groups = [rows[start : start + sentences] for start in range(0, len(rows), sentences)]
    return [
        (" ".join(f"{text.capitalize()}." for text, _ in own), sorted({n for _, names in own for n in names}))
        for own in groups
    ]


@pytest.fixture(scope="module")
def reader(tiny_bert):
    from tokenizers import Tokenizer

    return TextReader(Tokenizer.from_file(str(tiny_bert / "tokenizer.json")), 12, special_tokens=True)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Li paid 3.50 for it.", "Too much!"],
        ["great beer !", "is it cheap ?", "not at all ."],
        ["电池很好。", "屏幕太暗！"],
        ["बैटरी अच्छी है।", "स्क्रीन खराब है।"],
        ['A 13" screen.', "It is dim.", 'Get the 15" one.'],
    ],
)
def test_sentences_are_found_in_any_script(sentences):
    assert TextReader(None, 100, special_tokens=True).passages(" ".join(sentences)).sentences == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("I took a medium\xa0. Too small.", ["I took a medium\xa0.", "Too small."]),
        ("Tastes good\nCame on time\r\n- too sweet", ["Tastes good", "Came on time", "- too sweet"]),
        ("tastes good\ncame on time", ["tastes good", "came on time"]),
        ("Tastes good,\nand came on time", None),
        ("This line was wrapped by a mail program at its margin and\ngoes on in the next one.", None),
    ],
)
def test_a_line_break_ends_a_point_but_not_a_wrapped_sentence(text, sentences):
    assert TextReader(None, 100, special_tokens=True).passages(text).sentences == (sentences or [text])


def test_the_shared_review_with_a_point_a_line_has_five_sentences(shared):
    texts = stream_texts(shared / "data" / "ordinary" / "one-point-a-line.jsonl")
    assert [len(TextReader(None, 100, True).passages(text).sentences) for text in texts] == [5, 5]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.sampled_from(["fit", "Price", " ", ". ", "!", "\n", '"', "(", "好", "。", "é", "\xa0", "."]),
        max_size=80,
    )
)
def test_no_character_is_lost_and_every_piece_fits(reader, parts):
    pieces = reader.passages(text := "".join(parts)).sentences
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(map(reader.fits, pieces))


def test_the_last_sentence_of_a_long_review_gives_its_label_and_is_named(fitted_model):
    last = "The price was very so."
    (found,) = vhaf.load(fitted_model).predict([" ".join([*EMPTY, last])], explain=True)
    assert (found.labels, found.sentences, found.truncated) == (["cost"], {"cost": last}, False)
    assert found.explanation["cost"][0]["word"] == "price"


def test_a_sentence_before_it_takes_nothing_from_an_example(classifier):
    text = "The battery died after a day."
    alone, second = classifier.predict([text, f"We came on a Monday. {text}"])
    assert all(second.scores[name] >= score - 1e-4 for name, score in alone.scores.items())


def test_many_sentences_without_a_label_weaken_a_score(fitted_model):
    model, text = vhaf.load(fitted_model), "The price was very so."
    few, many = model.predict([" ".join([*EMPTY[:count], text]) for count in (4, 60)])
    assert many.scores["cost"] < few.scores["cost"]


def test_whole_reviews_train_a_model_and_serve_as_examples(tiny_bert, tmp_path):
    model = vhaf.load(save_trained(tiny_bert, tmp_path, reviews(400, 0), max_tokens=16))
    fresh = Rows.of(reviews(40, 1), list(KEYWORDS))
    assert answers_of(model.classifier(), fresh).macro_f1.mean > 0.9
    texts = ["It was so. " * 3 + f"The {word} was it. Not this." for word in ("food", "staff")]
    added = model.with_support({"text": text, "labels": [text.split()[10]]} for text in texts)
    found = list(added.predict(["The food was it.", "The staff was it."]))
    assert np.argmax([[each.scores[name] for name in ("food", "staff")] for each in found], 1).tolist() == [
        0,
        1,
    ]


def test_with_a_context_neighbouring_sentences_are_read_together(reader):
    text, wide = (
        "It is. It was so. We had it. So is this. It is not.",
        TextReader(reader.tokenizer, 12, True, context=8),
    )
    assert wide.passages(text).units == ["It is. It was so.", "We had it. So is this.", "It is not."]
