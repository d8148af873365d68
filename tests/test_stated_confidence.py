"""Each stated confidence against a seeded simulation. A bound allows for the noise of so few draws."""

import re

import numpy as np
import pytest

from benchmarks import stated_confidence as simulated
from benchmarks.stated_confidence import World
from tuning.promotion.gate import judged
from vhaf.metrics.estimates import Estimate

FEW, MANY, MIDDLING = World(3, "good", 10), World(40, "poor", 10), World(12, "poor", 10)


def means(found):
    return {name: np.mean(values) for name, values in found.items() if "margin" not in name}


@pytest.mark.parametrize(("world", "rows"), [(FEW, 60), (MANY, 200)])
def test_intervals_cover_the_truth(world, rows):
    covered = means(simulated.intervals(world, rows, 200))
    assert min(covered.values()) >= 0.9 and np.mean(list(covered.values())) < 0.985, covered


@pytest.mark.parametrize(("world", "rows"), [(FEW, 60), (MANY, 200)])
def test_paired_intervals_cover_a_lead_and_the_gate_seldom_promotes_an_equal(world, rows):
    covered = means(simulated.comparisons(world, rows, 120))
    equal, better = covered.pop("equal promoted"), covered.pop("better promoted")
    # Each of four measures gives an equal model a chance of 2.5%.
    assert min(covered.values()) >= 0.9 and equal <= 0.1 and better > 2 * equal, (covered, equal, better)


def test_the_rows_that_a_refusal_asks_for_usually_show_the_lead():
    holder, better = MIDDLING.answers(), MIDDLING.answers(1, lead=0.1)

    def verdicts(rows):
        return [judged(better.where(at), holder.where(at), "rows") for at in MIDDLING.samples(rows, 40)]

    said = filter(None, (re.search(r"About (\d+) .* (\d+) points", each.reason) for each in verdicts(60)))
    lead = 100 * np.mean([gain.mean for gain in better.gains_over(holder).values()])
    asked = [int(each[1]) * (int(each[2]) / lead) ** 2 for each in said]  # for the lead that it really has
    assert np.mean([each.passes for each in verdicts(int(np.median(asked)))]) >= 0.75


@pytest.mark.long
def test_the_jackknifes_paired_intervals_cover_a_lead():
    covered = means(simulated.jackknife(MIDDLING, 200, 150))
    assert min(covered.values()) >= 0.9, covered


@pytest.mark.parametrize("episodes", [5, 600])
def test_the_interval_of_a_mean_over_episodes_covers_it(episodes):
    found = map(Estimate.of, np.random.default_rng(0).beta(14, 6, (1000, episodes)))
    assert 0.93 <= np.mean([abs(each.mean - 0.7) <= each.margin for each in found]) <= 0.97


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_promised_precision_or_recall_is_reached_nine_times_in_ten(is_exact):
    found = means(simulated.targets(MIDDLING, 400, 40, is_exact=is_exact))
    for measure in "precision", "recall":
        assert found[f"{measure} missed"] <= 0.1 < found[f"{measure} promised"], found
