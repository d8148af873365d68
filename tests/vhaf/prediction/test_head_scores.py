import numpy as np
import pytest
import torch

from tests.vhaf.helpers import build_detector, sampler, sentences
from vhaf.models import FEW_SHOT_HEADS
from vhaf.prediction.head_scores import (
    FOLDS,
    SHARED_FOLDS,
    Group,
    Scorer,
    cross_validated_scores,
    left_out_scores,
)


@pytest.fixture(params=FEW_SHOT_HEADS)
def detector(request, tiny_bert):
    return build_detector(tiny_bert, {"model": request.param})


def test_classes_scored_in_blocks_get_the_scores_of_an_episode(detector, monkeypatch):
    if detector.head.classes_interact:
        pytest.skip("such a head is served one class at a time")
    monkeypatch.setattr("vhaf.prediction.head_scores._BLOCK_EXAMPLES", 4)
    monkeypatch.setattr("vhaf.prediction.head_scores._QUERIES", 4)
    episode = sampler("test").episode(0)
    ((*label_texts,),) = detector.label_writer([episode.support])
    groups = [Group(text, episode.support.examples(index)) for index, text in enumerate(label_texts)]
    with torch.no_grad():
        encoded = detector.encoder([*episode.support.texts, *label_texts, *episode.queries])
        raw, attention = Scorer(detector, encoded, groups)(encoded.tokens([episode.queries]))
        ((output, _),) = detector([episode])
    np.testing.assert_allclose(raw, output.scores_BQN[0], atol=1e-4)
    tokens = output.attention_BQNT.shape[-1]
    np.testing.assert_allclose(attention[..., :tokens], output.attention_BQNT[0], atol=1e-4)


@pytest.mark.parametrize("count", [1, 3, FOLDS + 2])
def test_a_left_out_example_is_scored_by_a_class_made_without_it(detector, count):
    texts = sentences(count)
    with torch.no_grad():
        encoded = detector.encoder([*texts, "price"])
    expected = []
    for row, text in enumerate(texts):
        rest = [other for at, other in enumerate(texts) if (at - row) % FOLDS] or ["price"]
        expected.append(Scorer(detector, encoded, [Group("price", rest)]).of_texts(encoded, [text]).item())
    np.testing.assert_allclose(left_out_scores(detector, encoded, Group("price", texts)), expected, atol=1e-4)


@pytest.fixture
def refined(tiny_bert):
    return build_detector(tiny_bert, {"refinement": True})


@torch.no_grad()
def test_a_sentence_that_has_a_class_is_no_counterexample_of_it(refined):
    first, second, both = sentences(3)
    encoded = refined.encoder([first, second, both, "price", "fit"])

    def score(carriers):
        groups = [Group("price", [first], carriers), Group("fit", [second])]
        return Scorer(refined, encoded, groups, [both]).of_texts(encoded, [both])[0]

    assert len(score(())) == 2
    assert score({both})[0] > score(())[0]


@torch.no_grad()
def test_no_class_has_seen_a_sentence_that_it_scores_in_cross_validation(refined):
    *own, both, other = texts = sentences(SHARED_FOLDS)
    encoded = refined.encoder([*texts, "price", "fit"])
    groups = [Group("price", [*own[:2], both]), Group("fit", [own[2], both])]
    found = cross_validated_scores(refined, encoded, groups, [both, other])
    assert found.keys() == set(texts)
    without = Scorer(refined, encoded, [Group("price", own[:2]), Group("fit", own[2:])], [other])
    np.testing.assert_allclose(found[both], without.of_texts(encoded, [both])[0], atol=1e-5)
