import pytest

from tests.vhaf.helpers import build_detector, sample, sampler
from vhaf.metrics.analysis import analyse
from vhaf.metrics.evaluation import evaluate


def test_the_parts_add_up_to_the_evaluation(tiny_bert):
    episodes, corpus = sampler("val").first(12), sample("val")
    detectors = {tau: build_detector(tiny_bert, {"model": "proto-slwla", "tau": tau}) for tau in (0.3, 0.5)}
    found, scored = analyse(detectors[0.3], episodes, corpus), evaluate(detectors[0.3], episodes)
    assert found.f1 == pytest.approx(scored.f1.mean)
    assert dict(found.f1_by_threshold)[0.5] == pytest.approx(evaluate(detectors[0.5], episodes).f1.mean)
    assert sum(each.f1 * each.episodes for each in found.classes) / 36 == pytest.approx(scored.f1.mean)
    assert sum(each.auc * each.episodes for each in found.classes) / 36 == pytest.approx(scored.auc.mean)
    assert [name for name, _, _ in found.embedding] == [
        name for each in episodes for name in each.support.classes
    ]
    assert len({each.text for each in found.mistakes}) == 15
    for mistake in found.mistakes:
        assert set(mistake.labels) != set(mistake.predicted)
        assert all(mistake.text in corpus.texts(corpus.labelled[name]) for name in mistake.labels)
