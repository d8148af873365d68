"""Shares, on cards that are filled by Ray's rule: the fullest one that has room."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuning.cluster.cards import Cards
from tuning.cluster.nodes import Node
from tuning.cluster.plan import Plan


def cards_of(gpus, least=0.25, concurrent=64):
    cards = Cards(Plan(cpus=1, gpus=least, concurrent=concurrent, autoscaling=False, wait=60))
    cards.recount([Node("", "", 64, gpus, 1e11)])
    return cards


def begin(cards, gpus, number, at_once):
    share, free = cards.due(number, at_once), [100] * gpus
    for other, card in cards.places.items():
        free[card] -= round(100 * cards.shares[other])
    cards.places[number] = min((room, card) for card, room in enumerate(free) if room >= round(100 * share))[
        1
    ]
    cards.shares[number] = share


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(1, 8), st.sampled_from([0.25, 0.33, 0.5]), st.data())
def test_every_trial_finds_room_and_no_card_idles_while_another_is_shared(gpus, least, data):
    cards, at_once = cards_of(gpus, least), data.draw(st.integers(1, gpus * int(1 / least)))
    for number in range(at_once + 10):
        if number >= at_once:
            cards.release(data.draw(st.sampled_from(sorted(cards.shares))))
        begin(cards, gpus, number, at_once)
        if len(cards.shares) == at_once:
            loads = Counter(cards.places.values())
            assert (len(loads), max(loads.values())) == (min(gpus, at_once), -(-at_once // gpus))


@pytest.mark.parametrize(("gpus", "concurrent"), [(1, 2), (4, 1)])
def test_a_share_stays_as_stated_where_there_is_nothing_to_spread(gpus, concurrent):
    assert cards_of(gpus, concurrent=concurrent).due(0, concurrent) == 0.25


@pytest.mark.parametrize(
    ("places", "available", "moves"),
    [("aa", 1.5, True), ("ab", 1.5, False), ("aa", 0.5, False), ("aa?", 1.25, False)],
    ids=["idle", "alone", "held by another job", "taken by a trial that is starting"],
)
def test_a_trial_moves_only_from_a_shared_card_to_an_idle_one(monkeypatch, places, available, moves):
    monkeypatch.setattr("ray.available_resources", lambda: {"GPU": available})
    cards = cards_of(2)
    cards.shares = dict.fromkeys(range(len(places)), 0.25)
    cards.places = dict(enumerate(places.rstrip("?")))
    assert cards.should_move(0, len(places)) == moves
