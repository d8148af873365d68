"""Sentences that differ only in case or punctuation never stand on both sides of a split."""

from dataclasses import replace

import numpy as np
import pytest

from vhaf.data.notes import Notes
from vhaf.data.row_split import EarlierSplit, RowSplit, SplitOptions
from vhaf.data.rows import Rows

TWINS = {
    "English": ("Review {} is here.", "REVIEW {} is here!"),
    "Hindi": ("समीक्षा {} यहाँ है।", "समीक्षा {} यहाँ है"),
    "Arabic": ("هل وصل {}؟", "«هل وصل {}»"),
}


def rows_of(form, numbers):
    return Rows.of([(form.format(n), ["abc"[n % 3]]) for n in numbers], list("abc"))


def split_of(rows, picked=None, earlier=None, seed=0):
    given = replace(rows + picked, picked=set(picked.texts)) if picked else rows
    return RowSplit.of({"train": given}, SplitOptions(), seed, Notes(), earlier)


def numbers(rows):
    return {int("".join(filter(str.isdigit, text))) for text in rows.texts}


def keys_of(split):
    return EarlierSplit(split.test.keys_R, split.folds.rows.keys_R)


@pytest.mark.parametrize("language", TWINS)
@pytest.mark.parametrize("start", ["cold", "warm"])
@pytest.mark.parametrize("are_picked", [True, False])
def test_no_scored_row_has_a_twin_that_trains(language, start, are_picked):
    form, twin = TWINS[language]
    first = split_of(rows_of(form, range(90)))
    rows, more = rows_of(form, range(120)), rows_of(twin, range(150))
    earlier = keys_of(first) if start == "warm" else None
    split = split_of(rows, more, earlier) if are_picked else split_of(rows + more, None, earlier)
    assert len(split.all_rows) == 270 and not numbers(split.test) & numbers(split.folds.rows)
    for fold in range(len(split.folds)):
        assert not numbers(split.folds.held_out(fold)) & numbers(split.folds.training(fold))
    if are_picked:
        assert max(numbers(split.test + split.folds.validation)) < 120
    if earlier:
        assert numbers(split.test) & set(range(90)) == numbers(first.test)


def test_an_earlier_test_row_whose_twin_was_trained_on_tests_no_more():
    first = split_of(rows := rows_of("Review {}", range(90)))
    leaked = first.test.keys_R[:3]
    split = split_of(rows, None, EarlierSplit(first.test.keys_R, np.r_[first.folds.rows.keys_R, leaked]))
    assert split.test.texts == first.test.texts[3:]


@pytest.mark.parametrize(
    ("language", "stored"), [("English", "33ae2bb787b26172"), ("Hindi", "6ed13e7a4991098b")]
)
def test_rows_without_twins_are_split_as_in_the_searches_that_are_stored(language, stored):
    form = TWINS[language][0]
    first = split_of(rows_of(form, range(90)), rows_of(form, range(200, 220)))
    second = split_of(rows_of(form, range(140)), rows_of(form, range(200, 240)), keys_of(first))
    assert first.fingerprint()[:8] + second.fingerprint()[:8] == stored
