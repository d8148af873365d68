import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from torch.testing import assert_close

from tests.vhaf.helpers import MINILM, build_detector, sampler
from tests.vhaf.models.cases import WIDTH, gradients, random_case, random_head, run
from tests.vhaf.models.test_vhaf import Paper
from vhaf.data.episodes import EpisodeShape
from vhaf.metrics.evaluation import evaluate
from vhaf.models.refinement import LABEL_TEXT_WEIGHT, PENALTY, SCALE, SHARPNESS


def unit(vector):
    return vector / vector.norm(dim=-1, keepdim=True)


@torch.no_grad()
def by_scikit_learn(head, case, c):
    rows, ways, paper = [*case.support, *case.label_text], len(case.label_text), Paper(head, case)
    targets = [*case.support_labels[:, c].tolist(), *(own == c for own in range(ways))]
    weights = [1] * len(case.support) + [LABEL_TEXT_WEIGHT] * ways

    def coefficients(read):
        vectors = np.array([unit(read(H)).numpy() for H in rows])
        return torch.tensor(Ridge(PENALTY, fit_intercept=False).fit(vectors, targets, weights).coef_)

    first = coefficients(lambda H: paper.embedding(H, c))

    def again(H):
        return (SHARPNESS * unit(H) @ (first[:WIDTH] + first[WIDTH:])).softmax(0) @ H

    return torch.stack([SCALE * (unit(again(H)) @ coefficients(again) - 0.5) for H in case.queries])


@pytest.mark.parametrize("seed", range(3))
def test_a_score_is_that_of_two_regressions_in_turn(seed):
    head, case = random_head("vhaf", refinement=True), random_case(seed, (3, 1, 2))
    expected = torch.stack([by_scikit_learn(head, case, c) for c in range(3)], 1)
    assert_close(run(head, case)[0].scores_BQN[0], expected)


def test_training_is_the_papers():
    heads = [random_head("vhaf", refinement=each, learned_threshold=False) for each in (False, True)]
    assert_close(*(gradients(run(head, random_case(0))[1], head) for head in heads), rtol=0, atol=0)


def test_it_helps_a_real_encoder_before_any_training(cached_model):
    encoder = cached_model(MINILM).folder
    episodes = sampler("val", shape=EpisodeShape()).first(10)
    plain, refined = (
        evaluate(build_detector(encoder, {"model": "vhaf", "special_tokens": True} | each), episodes).auc.mean
        for each in ({"variational": False}, {"refinement": True})
    )
    assert refined > max(plain, 0.92)
