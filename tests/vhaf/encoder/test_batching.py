import numpy as np
import pytest

from vhaf.encoder.batching import length_sorted_batches


@pytest.mark.parametrize("seed", range(3))
def test_every_sentence_comes_once_by_length_within_the_limit(seed):
    lengths = np.random.default_rng(seed).integers(1, 60, 100)
    batches = list(length_sorted_batches(lengths.tolist(), 50))
    order = np.concatenate(batches)
    assert sorted(order) == list(range(100))
    assert lengths[order].tolist() == sorted(lengths)
    assert all(lengths[batch].sum() <= 50 or len(batch) == 1 for batch in batches)


def test_batches_are_filled():
    assert list(length_sorted_batches([5, 5, 5], 10)) == [[0, 1], [2]]


def test_one_long_sentence_does_not_pad_a_crowd_of_short_ones():
    lengths = [1] * 900 + [100]
    assert len(list(length_sorted_batches(lengths, 1000))) == 1
    assert [len(batch) for batch in length_sorted_batches(lengths, 1000, padded=True)] == [900, 1]
