from types import SimpleNamespace

import pytest

from tests.vhaf.scripts import REVIEWS, UNSPACED
from vhaf.augmentation.labels import labels_with_typical_words
from vhaf.data.blank_rows import _likeness
from vhaf.data.rows import Rows
from vhaf.data.words import topic_words, words
from vhaf.prediction.suggesting import _are_alike, _trigrams


@pytest.mark.parametrize("language", sorted(REVIEWS.keys() - UNSPACED))
def test_words_stay_whole_in_every_script_that_has_spaces(language):
    for text in REVIEWS[language]:
        assert words(text) == text[:-1].split()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("电池很差，好。iPhone屏幕", ["电池", "池很", "很差", "好", "iPhone", "屏幕"]),
        ("ช้ามาก", ["ช้า", "าม", "มา", "าก"]),
        ("コーヒー", ["コー", "ーヒ", "ヒー"]),
        ("نمی\u200cخواهم", ["نمی\u200cخواهم"]),
        ("cafe\u0301 a_b 4k ❤\ufe0f", ["cafe\u0301", "a", "b", "4k"]),
    ],
)
def test_scripts_without_spaces_joiners_and_emoji(text, found):
    assert words(text) == found


def test_numbers_and_the_shortest_latin_words_name_no_topic():
    assert topic_words("of 4k 2026 tea 맛 电池") == {"tea", "맛", "电池"}


@pytest.mark.parametrize("language", REVIEWS)
def test_a_class_gets_whole_words_of_its_own_rows_as_typical(language):
    battery, delivery = REVIEWS[language]
    rows = Rows.of([(battery, ["1"]), (delivery, ["2"])] * 3, ["1", "2"])
    added = labels_with_typical_words(rows, 3)[0].split()[1:]
    assert len(added) == 3 and set(added) <= set(words(battery.casefold())) - set(words(delivery.casefold()))


def test_sentences_that_differ_in_their_vowels_are_not_taken_for_one_suggestion():
    assert not _are_alike(_trigrams("मेला खुला"), _trigrams("माली खेले"))
    assert _are_alike(_trigrams("मेला खुला"), _trigrams("मेला खुला।"))


def test_blank_rows_are_likened_to_labelled_ones_by_whole_words():
    """These words share their consonants, and differ only in their vowel signs."""
    texts = [f"{word} {n}" for n in range(30) for word in ("मेला", "खुला")]
    files = [SimpleNamespace(texts=texts, labels=[("a",), ("b",)] * 30)]
    assert _likeness([f"मेला {n}" for n in range(50, 80)], files) > 0.5
    assert _likeness([f"माली खेले {n}" for n in range(50, 80)], files) == 0
