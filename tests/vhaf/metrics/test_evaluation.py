from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score

from tests.vhaf.helpers import build_detector, sampler
from vhaf.encoder import packed
from vhaf.errors import DivergedError, InputError
from vhaf.metrics.evaluation import evaluate
from vhaf.models import FEW_SHOT_HEADS


@pytest.fixture(scope="module")
def episodes():
    return sampler("val").first(40)  # more than one batch


@pytest.mark.parametrize("model", FEW_SHOT_HEADS)
def test_figures_are_scikit_learns_on_each_episode_alone(tiny_bert, episodes, model):
    detector = build_detector(tiny_bert, {"model": model})
    evaluation = evaluate(detector, episodes)
    for index in (0, 1, 39):
        with torch.no_grad():
            ((output, labels),) = detector([episodes[index]])
        auc = roc_auc_score(labels[0], output.log_odds_BQN[0])
        f1 = f1_score(labels[0], output.predicted_BQN[0], average="macro")
        assert (evaluation.auc_E[index], evaluation.f1_E[index]) == pytest.approx((auc, f1))


def test_each_sentence_is_encoded_once(tiny_bert, episodes, monkeypatch):
    seen, embed = [], packed.embed
    monkeypatch.setattr(packed, "embed", lambda *args: seen.extend(args[1]) or embed(*args))
    evaluate(build_detector(tiny_bert), episodes)
    distinct = {text for e in episodes for text in (*e.support.texts, *e.queries, *e.support.classes)}
    assert len(seen) == len(distinct)


def test_evaluation_switches_dropout_off(tiny_bert, episodes):
    detector = build_detector(tiny_bert, {"frozen_dropout": True})
    assert (
        evaluate(detector.train(), episodes[:5]).figures()
        == evaluate(detector.train(), episodes[:5]).figures()
    )


def test_scores_that_are_not_finite_are_a_divergence(tiny_bert, episodes):
    detector = build_detector(tiny_bert)
    detector.head.w3.weight.data[0, 0] = torch.nan
    with pytest.raises(DivergedError, match="scores are not finite"):
        evaluate(detector, episodes[:1])


def test_data_without_a_negative_query_is_refused(tiny_bert, episodes):
    episode = replace(episodes[0], labels_QN=np.ones_like(episodes[0].labels_QN))
    with pytest.raises(InputError, match="there is no AUC"):
        evaluate(build_detector(tiny_bert), [episode])
