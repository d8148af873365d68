import math

import pytest
import torch
from torch.testing import assert_close

from tests.vhaf.models.cases import gradients, random_case, random_head, run, softmax, table, weighted_sum


class Paper:
    """Peng et al.'s equations, one sentence, class and token at a time. A Gaussian is (μ, σ²)."""

    def __init__(self, head, case):
        self.case, self.params, self.classes = case, head.params, range(len(case.label_text))
        self.W1, self.W2 = head.self_attention.w1.weight.T, head.self_attention.w2.weight.T
        self.W3, self.W_mu, self.W_sigma = (
            head.w3.weight.T,
            head.w_mean.weight.T,
            head.w_log_variance.weight.T,
        )
        self.W4, self.W5 = head.threshold.w4.weight.T, head.threshold.w5.weight.T
        self.priors = [self.aggregate([self.gaussian(H, c) for H in case.examples(c)]) for c in self.classes]
        self.scores = [
            [-self.kl(self.gaussian(H, c), self.priors[c]).sum() for c in self.classes] for H in case.queries
        ]
        self.p = [softmax(scores) for scores in self.scores]  # Eq. 11
        self.t = [self.threshold(c) for c in self.classes]

    def self_attention(self, A):  # Eq. 2
        return weighted_sum(softmax([(torch.tanh(a @ self.W1) @ self.W2)[0] for a in A]), A)

    def embedding(self, H, c):
        e = self.self_attention(self.case.label_text[c])
        u = weighted_sum(softmax([e @ h for h in H]), H)  # Eq. 1
        views = []
        for example in self.case.examples(c):
            o = self.self_attention(example)
            views.append(weighted_sum(softmax([o @ h for h in H]), H))  # Eq. 3
        return torch.cat([u, sum(views) / len(views)])  # Eq. 4, 5

    def gaussian(self, H, c):  # Eq. 9
        m = self.embedding(H, c)
        return (m @ self.W3) @ self.W_mu, torch.exp((m @ self.W3) @ self.W_sigma)

    @staticmethod
    def aggregate(gaussians):  # Eq. 10
        precision = sum(1 / variance for _, variance in gaussians)
        return sum(mean / variance for mean, variance in gaussians) / precision, len(gaussians) / precision

    @staticmethod
    def kl(q, p):
        normals = (torch.distributions.Normal(mean, variance.sqrt()) for mean, variance in (q, p))
        return torch.distributions.kl_divergence(*normals)

    def threshold(self, c):  # Eq. 13
        negatives = [H for H, y in zip(self.case.support, self.case.support_labels, strict=True) if not y[c]]
        if not negatives:
            return torch.tensor(1 / len(self.classes), dtype=torch.float64)
        r = self.kl(self.aggregate([self.gaussian(H, c) for H in negatives]), self.priors[c]).detach()
        return torch.sigmoid(torch.tanh(r @ self.W4) @ self.W5)[0]

    def loss(self):
        alpha, gamma, terms = self.params.alpha, self.params.gamma, []
        for p, y in zip(self.p, self.case.query_labels, strict=True):
            for c in self.classes:
                cross_entropy = -torch.log(p[c] if y[c] else 1 - p[c])  # Eq. 12
                s = torch.sigmoid(p[c].detach() - self.t[c])  # Eq. 14
                if y[c]:  # Eq. 15
                    focal = -alpha * (1 - s) ** gamma * torch.log(s)
                else:
                    focal = -(1 - alpha) * s**gamma * torch.log(1 - s)
                terms.append(cross_entropy + self.params.lambda_ * focal)  # Eq. 16
        return sum(terms) / len(terms)


@pytest.fixture(scope="module", params=[(0, (2, 2, 2)), (1, (1, 1)), (2, (3, 1, 2, 1))], ids=str)
def both(request):
    seed, shots = request.param
    head = random_head("vhaf", seed, **{"lambda": 0.7, "gamma": 1.5 * seed, "alpha": 0.65})
    case = random_case(seed, shots)
    return head, case, Paper(head, case)


def test_scores_follow_the_paper(both):
    head, case, paper = both
    output, _ = run(head, case)
    assert_close(output.scores_BQN[0], table(paper.scores))
    assert_close(output.probabilities_BQN[0], table(paper.p))


def test_thresholds_follow_the_paper(both):
    head, case, paper = both
    assert_close(run(head, case)[0].thresholds_BQN[0, 0], torch.stack(paper.t))


@pytest.mark.parametrize("tau0", [0.05, 0.3, 0.9])
def test_tau0_multiplies_the_odds_of_the_papers_thresholds_and_moves_no_score(tau0):
    case = random_case(0, (2, 2, 2))
    paper, moved = (run(random_head("vhaf", 0, **params), case)[0] for params in ({}, {"tau0": tau0}))
    odds = paper.thresholds_BQN / (1 - paper.thresholds_BQN) * tau0 / (1 - tau0)
    assert_close(moved.thresholds_BQN, odds / (1 + odds))
    assert torch.equal(moved.scores_BQN, paper.scores_BQN)


def test_loss_and_its_gradients_follow_the_paper(both):
    head, case, paper = both
    loss, expected = run(head, case)[1], paper.loss()
    assert_close(loss, expected)
    assert_close(gradients(loss, head), gradients(expected, head))


def test_a_class_that_every_support_sentence_has_gets_one_over_n():
    head, case = random_head("vhaf"), random_case(0, (1, 1, 1, 1))
    case.support_labels[:, 2] = True
    output, loss = run(head, case)
    assert output.thresholds_BQN[0, 0, 2].item() == pytest.approx(1 / 4)
    assert all(gradient.isfinite().all() for gradient in gradients(loss, head))


def test_a_saturated_softmax_still_gives_a_loss_and_gradients():
    head, case = random_head("vhaf"), random_case(0)
    with torch.no_grad():
        head.w_mean.weight *= 1000
    output, loss = run(head, case)
    assert (output.probabilities_BQN[0][case.query_labels] == 0).any()
    assert 100 < loss.item() < math.inf
    loss.backward()
    assert 0 < head.w_mean.weight.grad.norm() < math.inf
