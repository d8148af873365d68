from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest

from tests.vhaf.helpers import sentences
from tests.vhaf.prediction.cases import score_table, support_rows
from tests.vhaf.training.cases import keyword_rows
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


def test_a_sentence_past_the_token_limit_is_read_whole_and_only_a_huge_text_is_cut(classifier):
    start = "fit " * 100
    plain, other, huge = classifier.predict([start, start + TEXTS[0], "fit " * 50_000])
    assert (plain.truncated, other.truncated, huge.truncated) == (False, False, True)
    assert other.scores != pytest.approx(plain.scores, abs=1e-4)


def test_a_threshold_and_a_top_choose_among_the_same_scores(classifier):
    usual = next(classifier.predict(TEXTS))
    ranked = sorted(usual.scores, key=usual.scores.get, reverse=True)
    assert next(classifier.predict(TEXTS, threshold=0)).labels == ranked
    assert next(classifier.predict(TEXTS, threshold=0, top=2)).labels == ranked[:2]
    assert next(classifier.predict(TEXTS, threshold=1)).labels == []


@pytest.mark.parametrize("choice", [{"threshold": 70}, {"threshold": "a"}, {"top": 0}, {"top": 1.5}], ids=str)
def test_a_bad_threshold_or_top_is_refused(classifier, choice):
    with pytest.raises(InputError, match=next(iter(choice))):
        classifier.predict(TEXTS, **choice)


def test_junk_gets_no_label_unless_the_user_has_labelled_it(model, classifier):
    junk = ["N/A", "5", "asdf", "n/a.", "...", "xxxx", "qwerty asdfgh", "12.5 %"]
    assert not score_table(classifier.predict(junk)).any()
    rows = [*support_rows(2, 2), {"text": "N/A", "labels": ["no answer"]}]
    assert next(model.with_support(rows).predict(["N/A"])).labels == ["no answer"]
    assert score_table(classifier.predict(["fit", "ok", "👍", "were", "$$$", "很好"])).any(1).all()


def test_a_class_needs_only_a_name_or_a_description(model):
    assert model.with_support(["price", "size"]).classes == ["price", "size"]
    mixed = model.with_support([*support_rows(2, 2), "price"], {"A1": "small screen"})
    assert [each.labels[0] for each in mixed.predict(["price", "small screen"])] == ["price", "A1"]


def test_rows_that_are_unknown_for_a_new_class_leave_the_old_classes_as_they_were(model, classifier):
    old = [row | {"unknown_labels": ["~new"]} for row in support_rows(4, 2, 3)]
    new = [{"text": text, "labels": ["~new"], "unknown_labels": classifier.classes} for text in TEXTS[:2]]
    wider = model.with_support(old + new)
    before, after = (score_table(each.predict(TEXTS)) for each in (classifier, wider))
    np.testing.assert_allclose(after[:, :-1], before, atol=1e-4)
    assert "~new" in next(wider.predict(TEXTS)).labels


def test_a_whole_training_file_is_a_support_set(model):
    rows = keyword_rows(1700, keywords={"cost": "price", "display": "screen"}, share=0.5)
    classifier = model.with_support({"text": text, "labels": names} for text, names in rows)
    assert [each.labels for each in classifier.predict(["so very price", "it was so"])] == [["cost"], []]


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
    predictions = classifier.predict(["fit", ["so"]])
    assert next(predictions).text == "fit"
    with pytest.raises(InputError, match="text 2 must be a string"):
        next(predictions)


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_frame_a_series_and_blank_cells_are_taken_as_the_command_takes_them(classifier, dtype):
    frame = pd.DataFrame({"id": [1, 2, 3], "Review": pd.Series(["fit", None, "so price"], dtype=dtype)})
    expected = list(classifier.predict(["fit", "", "so price"]))
    alone = frame[["Review"]].rename(columns={"Review": "Satz"})
    for given in frame, frame["Review"], alone, frame.to_dict("list"), ["fit", np.nan, "so price"]:
        assert list(classifier.predict(given)) == expected
    assert [each.text for each in classifier.predict(pd.Series([5, None]))] == ["5", ""]
    with pytest.raises(InputError, match="which of 'id', 'Satz' is the text"):
        classifier.predict(frame.rename(columns={"Review": "Satz"}))


def test_a_rating_or_a_face_is_no_junk(classifier):
    meant = ["10/10", "4.5 / 5", "5*", "A+", ":(", ":-)", ":D", "<3", "-_-"]
    junk = ["5", "...", "-", "12/03/2024", "N/A", "asdf", "???"]
    found = [each.text for each in classifier.predict(meant + junk) if any(each.scores.values())]
    assert found == meant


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
