import numpy as np

from vhaf.prediction.result import MOST_WORDS, weighted_words


def test_pieces_add_up_to_their_word_and_marks_have_no_share():
    spans = [None, (0, 3), (4, 11), (4, 11), (11, 12), None]
    added = np.array([0.3, 0.1, 0.2, 0.1, 0.2, 0.1])
    assert weighted_words("Bad battery!", spans, added) == [
        {"word": "battery", "weight": 0.75},
        {"word": "Bad", "weight": 0.25},
    ]


def test_a_word_that_counts_against_the_label_is_left_out():
    assert weighted_words("a b", [(0, 1), (2, 3)], np.array([-0.3, 0.1])) == [{"word": "b", "weight": 1.0}]


def test_only_the_heaviest_words_are_listed():
    words = weighted_words("abcdefgh", [(at, at + 1) for at in range(8)], np.arange(8.0))
    assert [word["word"] for word in words] == list("hgfedcba")[:MOST_WORDS]
