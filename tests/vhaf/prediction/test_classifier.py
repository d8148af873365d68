from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest

from tests.vhaf.helpers import sentences
from tests.vhaf.prediction.cases import score_table, support_rows
from vhaf.encoder.encoder import Encoder
from vhaf.errors import InputError
from vhaf.prediction.text import BATCH_TEXTS

TEXTS = sentences(12)
AWKWARD = ["", " \t", "\u200b", "?!", "half \ud83d", "[SEP] [MASK]", "日本語", "fit " * 100_000, "fit", "fit"]


@pytest.mark.parametrize("counts", [(1, 1), (1, 12, 3), (2,) * 8])
def test_any_support_set_gives_its_own_examples_their_labels(model, counts):
    rows = support_rows(*counts)
    predictions = model.with_support(rows).predict(row["text"] for row in rows)
    assert [prediction.labels for prediction in predictions] == [row["labels"] for row in rows]


def test_a_text_can_have_many_labels_or_none(model):
    rows = support_rows(3, 3, 3, 3, 3)
    four = model.with_support(rows).classes[:4]
    rows += [{"text": TEXTS[0], "labels": four}, {"text": TEXTS[1], "labels": []}]
    many, none = model.with_support(rows).predict(TEXTS[:2])
    assert (sorted(many.labels), none.labels) == (four, [])


def test_the_labels_are_the_classes_that_score_a_half_from_the_highest_down(model):
    rows = support_rows(2, 2, 2)
    classifier = model.with_support(
        [*rows, {"text": TEXTS[0], "labels": rows[0]["labels"] + rows[2]["labels"]}]
    )
    for prediction in classifier.predict(TEXTS):
        assert list(prediction.scores) == classifier.classes
        ranked = sorted(prediction.scores, key=prediction.scores.get, reverse=True)
        assert prediction.labels == [name for name in ranked if prediction.scores[name] >= 0.5]


@pytest.mark.parametrize("explain", [False, True])
def test_every_text_gives_one_prediction(classifier, explain):
    predictions = list(classifier.predict(AWKWARD, explain))
    assert [prediction.text for prediction in predictions] == AWKWARD
    scores = score_table(predictions)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_no_texts_give_no_predictions(classifier):
    assert list(classifier.predict([])) == []


def test_a_blank_text_has_no_label_and_scores_zero(classifier):
    (prediction,) = classifier.predict([" \u200b"])
    assert (prediction.labels, set(prediction.scores.values())) == ([], {0})


def test_a_long_text_is_judged_by_its_beginning_and_says_so(classifier):
    fitting, long = classifier.predict(["fit " * 30, "fit " * 30 + "small " * 50_000])
    assert (fitting.truncated, long.truncated) == (False, True)
    assert long.scores == pytest.approx(fitting.scores, abs=1e-4)


def test_scores_do_not_depend_on_the_batch(classifier):
    together = score_table(classifier.predict(sentences(BATCH_TEXTS + 10)))[[0, 100, -1]]
    alone = [next(classifier.predict([sentences(BATCH_TEXTS + 10)[row]])) for row in (0, 100, -1)]
    np.testing.assert_allclose(score_table(alone), together, atol=1e-3)


def test_scores_do_not_depend_on_the_order_or_repetition_of_the_support_rows(model, classifier):
    other = model.with_support(support_rows(4, 2, 3)[::-1] * 2)
    assert list(other.predict(TEXTS)) == list(classifier.predict(TEXTS))


def test_support_sets_in_many_threads_do_not_affect_each_other(model):
    def scores(counts):
        return score_table(model.with_support(support_rows(*counts)).predict(TEXTS, explain=True))

    supports = [(2, 2), (3, 2), (1, 4, 2)]
    alone = list(map(scores, supports))
    with ThreadPoolExecutor(4) as pool:
        for expected, found in zip(alone * 3, pool.map(scores, supports * 3), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_endless_input_is_read_a_batch_at_a_time(classifier):
    numbers = count()
    assert len(list(islice(classifier.predict(f"fit {number}" for number in numbers), 3))) == 3
    assert next(numbers) == BATCH_TEXTS


def test_predicting_encodes_only_the_input(classifier, monkeypatch):
    seen, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda self, texts: seen.extend(texts) or forward(self, texts))
    list(classifier.predict(TEXTS))
    assert seen == TEXTS


def test_the_rows_before_a_bad_one_still_come_out(classifier):
    predictions = classifier.predict(["fit", None])
    assert next(predictions).text == "fit"
    with pytest.raises(InputError, match="text 2 must be a string"):
        next(predictions)


def test_one_string_is_not_taken_for_a_list_of_letters(classifier):
    with pytest.raises(InputError, match="give a list of texts"):
        classifier.predict("fit")


def test_a_description_stands_in_for_the_name(model):
    def scores(names, descriptions=None):
        rows = [row | {"labels": [names[at // 2]]} for at, row in enumerate(support_rows(2, 2))]
        return score_table(model.with_support(rows, descriptions).predict(TEXTS))

    named = scores(["price", "size"])
    np.testing.assert_allclose(scores(["A1", "A2"], {"A1": "price", "A2": "size"}), named, atol=1e-4)
    assert not np.allclose(scores(["A1", "A2"]), named, atol=1e-4)


def test_each_label_is_explained_by_words_of_the_text(classifier):
    texts = [row["text"] for row in support_rows(4, 2, 3)]
    explained = list(classifier.predict(texts, explain=True))
    np.testing.assert_array_equal(score_table(explained), score_table(classifier.predict(texts)))
    for prediction in explained:
        assert list(prediction.explanation) == prediction.labels != []
        for words in prediction.explanation.values():
            assert words and all(word["word"] in prediction.text for word in words)
