import numpy as np
import pytest

from tests.tuning.records import reruns_of
from tuning.record.selection import Lead, Selection, contenders_of, estimate, finalists_of
from vhaf.metrics.estimates import Estimate, Evaluation


def runs(generator, level, episodes, seeds=3):
    """Scores that share the episodes' difficulty, with each seed's luck and each episode's noise."""
    return level + episodes + generator.normal(0, 0.003, (seeds, 1)) + generator.normal(0, 0.01, (seeds, 200))


def test_the_interval_of_a_difference_covers_the_truth_and_is_paired():
    generator, found = np.random.default_rng(0), []
    for _ in range(300):
        episodes = generator.normal(0, 0.1, 200)
        found.append(estimate(runs(generator, 0.91, episodes), runs(generator, 0.9, episodes)))
    assert 0.93 <= np.mean([abs(each.mean - 0.01) <= each.margin for each in found]) < 1
    assert np.median([each.margin for each in found]) < 0.01  # unpaired, it would be 0.02


def test_the_best_mean_wins_and_a_close_rival_is_named():
    generator, episodes = np.random.default_rng(0), np.zeros(200)
    steady, lucky, paper = (runs(generator, level, episodes) for level in (0.95, 0.94, 0.9))
    lucky[0] += 0.025
    steady[1] += 0.01
    scored = [
        reruns_of(0, [4, 5, 6], lucky, lucky),
        reruns_of(1, [7, 8, 9], steady, steady),
        reruns_of(None, [10, 11, 12], paper, paper - 0.01),
        reruns_of(2, [13], steady[:1] + 0.04, steady[:1]),
    ]
    selection = Selection.model_validate_json(
        Selection(contenders=contenders_of(scored, "auc")).model_dump_json()
    )
    assert selection.best == 8
    assert selection.contenders[2].f1_behind.mean == pytest.approx(steady.mean() - paper.mean() + 0.01)
    _, close, _, over_paper = selection.sentences()
    assert close == "It cannot be told apart from trial 0"
    assert over_paper.startswith("F1 +6.")
    assert over_paper.endswith("over the paper's setting of vhaf")


def test_pairing_shows_a_lead_that_the_episodes_spread_would_hide():
    aucs = np.random.default_rng(0).uniform(0.7, 0.99, 100)
    scores = {trial: Evaluation(aucs + lead, aucs) for trial, lead in {0: 0, 1: -0.01, 5: 0.001}.items()}
    selection = Selection(close=[(0, 10), (1, 10)], finalists=finalists_of(scores))
    assert [each.trial for each in selection.finalists] == [5, 0, 1]
    assert selection.finalists[1].auc_behind.margin < 0.001 < selection.finalists[1].auc.margin
    (sentence,) = selection.sentences()
    assert "goes to trial 5, the weight average. AUC lead: 0.10 ± 0.00 over trial 0;" in sentence


@pytest.mark.parametrize(
    ("leads", "best"),
    [
        ({}, 0),
        ({3: (0.05, 0.01, 0.02)}, 0),
        ({3: (-0.01, 0.05, 0.01)}, 0),
        ({3: (0.05, 0.03, 0.04), 4: (-0.01, 0.05, 0.01), 5: (0.01, 0.02, 0.01)}, 5),
    ],
)
def test_the_incumbent_yields_only_to_a_higher_score_with_paired_evidence(leads, best):
    leads = {trial: Lead(score=score, likelihood=Estimate(*rest)) for trial, (score, *rest) in leads.items()}
    assert Selection.model_validate_json(Selection(incumbent=0, leads=leads).model_dump_json()).best == best
