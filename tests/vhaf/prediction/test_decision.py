import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from vhaf.encoder.encoded import EncodedTexts
from vhaf.prediction import decision, regression
from vhaf.prediction.decision import DecisionRule, SupportRows, thresholds
from vhaf.prediction.evidence import Evidence


@pytest.mark.parametrize("features", [3, 30])
def test_the_left_out_errors_are_those_of_a_refit_without_the_row(features):
    generator = np.random.default_rng(0)
    views, y = generator.normal(size=(8, 1, features)), generator.normal(size=(8, 2))
    weights = generator.uniform(1, 3, 8)
    x = np.c_[views[:, 0] / np.linalg.norm(views, axis=-1), np.ones(8)]

    def refit(rows):
        return Ridge(0.1, fit_intercept=False).fit(x[rows], y[rows], weights[rows])

    rows = regression.WeightedRows(*map(torch.from_numpy, (views, y, weights)))
    ridge = regression.Ridge([rows], torch.zeros(1, features), 0.1)
    np.testing.assert_allclose(ridge.regression.coefficients_FN, refit(slice(None)).coef_.T)
    expected = [y[row] - refit(np.arange(8) != row).predict(x)[row] for row in range(8)]
    np.testing.assert_allclose(ridge.left_out_errors(rows), expected)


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
        rule = DecisionRule(SupportRows(scale * head + shift, VIEWS, LABELS, NO_LABEL_TEXTS))
        return rule.scores(scale * 3 * torch.eye(2, 3) + shift, torch.ones(2, 1, 4))

    assert scores(1, 0)[0, 0] > scores(1, 0)[1, 0]
    torch.testing.assert_close(scores(50, -400), scores(1, 0), atol=1e-4, rtol=0)


def test_a_head_that_tells_nothing_leaves_the_decision_to_the_vectors():
    rows = SupportRows(torch.zeros(12, 3), VIEWS, LABELS, NO_LABEL_TEXTS)
    assert torch.equal(DecisionRule(rows).scores(rows.raw_RN, VIEWS) >= 0.5, LABELS)


def test_the_tokens_account_for_the_whole_difference_between_two_sentences():
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator)

    fitted = DecisionRule(SupportRows(draw(12, 3), draw(12, 4, 20), LABELS, NO_LABEL_TEXTS)).regression

    def unexplained(tokens):
        said, kinds = (draw(1, 3), draw(1, 3, tokens).softmax(-1)), [draw(tokens, 20), draw(tokens, 20)]
        evidence, kinds = Evidence(lambda _: said, fitted), [EncodedTexts(["a"], [tokens], k) for k in kinds]
        return evidence(*(kind.tokens([["a"]]) for kind in kinds))[0] - evidence.added(*kinds, "a").sum(1)

    torch.testing.assert_close(unexplained(4), unexplained(7), atol=1e-5, rtol=0)
