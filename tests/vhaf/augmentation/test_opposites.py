from dataclasses import replace

import numpy as np
import pytest

from tests.vhaf.training.cases import judged_rows, own_detector, split_of
from vhaf.augmentation.opposites import is_english, opposite
from vhaf.data.polarity import NEGATIVE, POSITIVE
from vhaf.training.batches import RowBatches


def opposites(text, is_praise, opinions=1):
    return {opposite(text, is_praise, opinions, np.random.default_rng(seed)) for seed in range(60)}


def test_every_opinion_is_exchanged_or_negated_and_the_rest_stays():
    assert opposites("The room was clean.", True) == {
        f"The room was {word}." for word in ("dirty", "filthy", "smelly", "grimy", "not clean")
    }
    assert "best pasta, friendly staff" in opposites("Worst pasta, rude staff", False, 2)


@pytest.mark.parametrize(
    ("text", "opinions"),
    [
        ("We will be back.", 1),
        ("Great soup, and what a view", 2),
        ("Good, if slow", 1),
        ("It isn’t great", 1),
    ],
)
def test_a_text_whose_opposite_would_be_unsure_has_none(text, opinions):
    assert opposites(text, True, opinions) == {None}


def test_english_is_told_from_languages_that_share_words_with_it():
    assert is_english(["The bed was soft", "Great food", "Loved it"])
    assert not is_english(["Das Bad war fast sauber", "Was für ein Hotel", "Le pain est bon", "The Grill"])


def test_batches_of_praise_alone_hold_complaints_with_the_same_aspects(tiny_bert):
    def drawn(rows):
        detector = own_detector(tiny_bert, polarity_weight=1, joining=0)
        batches = RowBatches(rows, detector.config, 0, detector.encoder.reader)
        return [row for index in range(10) for row in zip(*batches.batch(index), strict=True)]

    rows = split_of([row for row in judged_rows(100) if "good" in row[0]]).all_rows
    found = drawn(rows)
    assert 0.1 < np.mean([NEGATIVE in polarity_N for *_, polarity_N in found]) < 0.5
    for (text,), labels_N, _, polarity_N in found:
        assert polarity_N[labels_N].tolist() == [POSITIVE if text in rows.texts else NEGATIVE]
        assert (polarity_N[~labels_N] == -1).all()
    german = replace(rows, texts=[f"Zimmer {row} fast good" for row in range(len(rows))])
    german = replace(
        german, polarities=dict(zip(german.texts, map(rows.polarities.get, rows.texts), strict=True))
    )
    assert {text for (text,), *_ in drawn(german)} <= set(german.texts)
