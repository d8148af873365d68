import math

import numpy as np
import pytest
from scipy.stats import fisher_exact

from vhaf.metrics.changes import _log_fisher, design_effect, find_changes
from vhaf.metrics.opinion_summary import Counts
from vhaf.prediction.opinions import ABSENT, TAGS, Opinions

ROWS = np.full((4, 12), 200)


def changes(shares, rows=ROWS, dated=12):
    tags = np.random.default_rng(0).binomial(rows, shares)
    return {(each.group, each.periods) for each in find_changes(tags, rows, dated, series=20)}


def planted(*places):
    shares = np.full(ROWS.shape, 0.04)
    for place in places:
        shares[place] = 0.3
    return shares


@pytest.mark.parametrize(
    ("places", "told"),
    [
        ([], set()),
        ([np.s_[2, 10:]], {(2, range(10, 12))}),
        ([np.s_[2, 2:]], {(2, range(2, 12))}),
        ([np.s_[2, :5]], {(2, range(5, 12))}),
        ([np.s_[:, 7:]], {(None, range(7, 12))}),
        ([np.s_[:2, 10:]], {(0, range(10, 12)), (1, range(10, 12))}),
        ([np.s_[1]], {(1, None)}),
        ([np.s_[0, 3:6]], {(0, range(3, 6))}),
        ([np.s_[0, 2:6], np.s_[0, 11:]], {(0, range(2, 6)), (0, range(11, 12))}),
        ([np.s_[0, 10:], np.s_[3, 4:5]], {(0, range(10, 12)), (3, range(4, 5))}),
        ([np.s_[:, 3:7], np.s_[2, 11:]], {(None, range(3, 7)), (2, range(11, 12))}),
    ],
)
def test_each_change_is_told_once(places, told):
    assert changes(planted(*places)) == told


def test_an_early_fall_hides_no_recent_rise():
    shares = planted(np.s_[:, :3])
    shares[:, 11] = 0.12
    assert changes(shares) == {(None, range(3, 12)), (None, range(11, 12))}


def test_a_fall_everywhere_hides_no_rise_in_one_branch():
    shares = np.full((8, 12), 0.2)
    shares[1:, 9:], shares[0, 10:] = 0.02, 0.4
    assert changes(shares, np.full(shares.shape, 200)) == {(None, range(9, 12)), (0, range(10, 12))}


def test_a_spell_of_complaints_in_one_branch_hides_no_rise_in_mentions_everywhere():
    group_R, period_R, row_R = np.indices((4, 12, 200)).reshape(3, -1)
    place_R = np.random.default_rng(0).permuted(row_R.reshape(-1, 200), axis=1).ravel()
    tags_R = np.where(place_R < np.where(period_R < 6, 60, 120), TAGS.index("positive"), ABSENT)
    tags_R[place_R < np.where((group_R == 0) & (period_R == 7), 60, 8)] = TAGS.index("negative")
    groups, periods = ([f"{each:02}" for each in own] for own in (group_R, period_R))
    found = Counts(Opinions([""] * len(tags_R), ["noise"], tags_R[:, None], groups, periods)).changes()
    told = {(each["kind"], each["group"], each["since"]) for each in found}
    assert told == {("criticised", "00", "07"), ("mentioned", None, "06")}


def test_a_new_branch_that_is_worse_is_no_change_in_the_whole():
    rows = ROWS.copy()
    rows[1, :8] = 0
    assert changes(planted(np.s_[1]), rows) == {(1, None)}


def test_rows_without_a_date_are_no_period():
    assert changes(planted(np.s_[:, 11]), dated=11) == set()


def test_of_two_groups_the_higher_is_named():
    for group in 0, 1:
        assert changes(planted(np.s_[group])[:2], ROWS[:2]) == {(group, None)}


def test_steady_tables_seldom_raise_an_alarm():
    generator = np.random.default_rng(0)
    tables = ((generator.integers(1, 200, (3, 6)), generator.uniform(0, 0.5)) for _ in range(200))
    assert sum(bool(list(find_changes(generator.binomial(rows, p), rows, 6))) for rows, p in tables) < 20


def test_the_chances_are_fishers():
    for a, b, c, d in np.random.default_rng(0).integers(1, 60, (20, 4)):
        exact = min(fisher_exact([[a, b], [c, d]], side).pvalue for side in ("less", "greater"))
        assert math.exp(_log_fisher(a, a + b, a + c, a + b + c + d)) == pytest.approx(2 * exact)


@pytest.mark.parametrize("copies", [1, 3])
def test_rows_that_repeat_their_neighbours_count_for_less(copies):
    cells = np.arange(1000).repeat(12)
    is_tagged = np.random.default_rng(0).random(len(cells) // copies).repeat(copies) < 0.1
    assert design_effect(is_tagged, cells // 10) == pytest.approx(copies, rel=0.15)


def test_a_change_is_described_against_what_it_was_tested_against():
    def described(shares):
        cells = [
            (str(g), f"2026-{p + 1:02}", row < 200 * share)
            for (g, p), share in np.ndenumerate(shares)
            for row in np.random.default_rng([g, p]).permutation(200)
        ]
        groups, periods, is_complaint = zip(*cells, strict=True)
        tags = np.where(is_complaint, TAGS.index("negative"), TAGS.index("positive"))[:, None]
        found = Counts(Opinions([""] * len(tags), ["noise"], tags, groups, periods)).changes()
        return [(each["is_rise"], round(each["usual"]["share"], 2)) for each in found]

    shares = planted(np.s_[:, 2:6])
    shares[:, 10:] = 0.12
    assert described(shares) == [(True, 0.04), (True, 0.06)]
    shares = planted(np.s_[0])
    shares[1] = 0.1
    assert described(shares) == [(True, 0.06), (True, 0.04)]
