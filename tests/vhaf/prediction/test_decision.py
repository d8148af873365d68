import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from vhaf.encoder.encoded import EncodedTexts
from vhaf.models.features import views
from vhaf.prediction import decision
from vhaf.prediction.decision import DecisionRule, Evidence, ridge, thresholds


@pytest.mark.parametrize("features", [3, 30])
def test_the_left_out_errors_are_those_of_a_refit_without_the_row(features):
    generator = np.random.default_rng(0)
    x, y, weights = (
        generator.normal(size=(8, features)),
        generator.normal(size=(8, 2)),
        generator.uniform(1, 3, 8),
    )

    def refit(rows):
        return Ridge(decision.RIDGE_PENALTY, fit_intercept=False).fit(x[rows], y[rows], weights[rows])

    coefficients, errors = ridge(*map(torch.from_numpy, (x, y, weights)))
    np.testing.assert_allclose(coefficients, refit(slice(None)).coef_.T)
    np.testing.assert_allclose(
        errors, [y[row] - refit(np.arange(8) != row).predict(x)[row] for row in range(8)]
    )


def test_a_threshold_follows_the_class_s_own_examples_within_bounds():
    left_out = torch.tensor([[0.2, 9, 9], [0.6, 9, 9], [9, -1, 3]])
    examples = torch.tensor([[1, 0, 0], [1, 0, 0], [0, 1, 1]]).bool()
    expected = decision.THRESHOLD_FLOOR + decision.THRESHOLD_SLOPE * torch.tensor([0.4, 0, 1])
    torch.testing.assert_close(thresholds(left_out, examples), expected)


LABELS = torch.eye(4, 3).repeat(3, 1).bool()  # three classes and a background
VIEWS = torch.eye(4).repeat(3, 1)[:, None]
NO_LABEL_TEXTS = torch.zeros(12, dtype=torch.bool)


def test_the_head_counts_and_its_scale_does_not():
    head = 3 * LABELS + torch.randn(12, 3, generator=torch.Generator().manual_seed(0))

    def scores(scale, shift):
        rule = DecisionRule(Evidence(scale * head + shift, VIEWS), LABELS, NO_LABEL_TEXTS)
        return rule.scores(Evidence(scale * 3 * torch.eye(2, 3) + shift, torch.ones(2, 1, 4)))

    assert scores(1, 0)[0, 0] > scores(1, 0)[1, 0]
    torch.testing.assert_close(scores(50, -400), scores(1, 0), atol=1e-4, rtol=0)


def test_a_head_that_tells_nothing_leaves_the_decision_to_the_vectors():
    evidence = Evidence(torch.zeros(12, 3), VIEWS)
    assert torch.equal(DecisionRule(evidence, LABELS, NO_LABEL_TEXTS).scores(evidence) >= 0.5, LABELS)


def test_the_tokens_account_for_the_whole_difference_between_two_sentences():
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator)

    rule = DecisionRule(Evidence(draw(12, 3), draw(12, 4, 20)), LABELS, NO_LABEL_TEXTS)

    def unexplained(tokens):
        head, kinds = draw(3), [EncodedTexts(["a"], [tokens], draw(tokens, 20)) for _ in range(2)]
        scores = rule.scores(Evidence(head[None], views(kinds, ["a"])))[0]
        added = rule.contributions(head, draw(3, tokens).softmax(1), kinds, "a")
        return decision.SCORE_WIDTH * scores.logit() - added.sum(1)

    torch.testing.assert_close(unexplained(4), unexplained(7), atol=1e-5, rtol=0)
