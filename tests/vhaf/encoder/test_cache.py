import numpy as np

from vhaf.encoder.cache import EncoderCache

MEGABYTE = 10**6


def look_up(cache, keys, scope="scope", size=MEGABYTE):
    """The keys that had to be computed."""
    computed = []

    def compute(positions):
        computed.extend(keys[position] for position in positions)
        return [np.full(size, keys[position], dtype=np.uint8) for position in positions]

    assert [value[0] for value in cache.get_or_compute(scope, keys, compute)] == keys
    return computed


def test_only_missing_values_are_computed():
    cache = EncoderCache(1)
    look_up(cache, [1, 3])
    assert look_up(cache, [0, 1, 2, 3]) == [0, 2]


def test_scopes_share_nothing():
    cache = EncoderCache(1)
    look_up(cache, [1])
    assert look_up(cache, [1], scope="other") == [1]


def test_the_cap_holds_when_one_request_exceeds_it():
    cache = EncoderCache(0.0035)
    look_up(cache, list(range(10)))
    assert 3 * MEGABYTE <= cache.used_bytes <= 3.5 * MEGABYTE


def test_the_least_recently_used_value_goes_first():
    cache = EncoderCache(0.0025)
    for key in (1, 2, 1, 3):
        look_up(cache, [key])
    assert look_up(cache, [1, 2, 3]) == [2]


def test_a_value_larger_than_the_cap_evicts_nothing():
    cache = EncoderCache(0.0015)
    look_up(cache, [1])
    look_up(cache, [2], size=2 * MEGABYTE)
    assert look_up(cache, [1]) == []
