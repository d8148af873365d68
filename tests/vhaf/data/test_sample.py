"""What the docs promise of the bundled sample."""

import pytest

from tests.vhaf.helpers import sample

SPLITS = ("train", "val", "test")


def test_it_has_at_least_36_aspects_each_in_one_split():
    aspects = [name for split in SPLITS for name in sample(split).labelled]
    assert len(aspects) == len(set(aspects)) >= 36


@pytest.mark.parametrize("split", SPLITS)
def test_every_aspect_has_at_least_20_sentences(split):
    assert min(map(len, sample(split).examples.values())) >= 20


@pytest.mark.parametrize("split", SPLITS)
def test_a_third_of_the_sentences_are_multi_label(split):
    labels = sample(split).table["labels"].to_pylist()
    assert sum(len(names) > 1 for names in labels) >= len(labels) / 3


def test_no_sentence_is_in_two_splits():
    texts = [text.lower() for split in SPLITS for text in sample(split).table["text"].to_pylist()]
    assert len(texts) == len(set(texts))
