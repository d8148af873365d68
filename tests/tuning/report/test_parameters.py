import numpy as np
import pytest

from tests.tuning.records import make_trial
from tuning.report.parameters import edge_warnings, importance
from tuning.studies.files import load_study
from tuning.studies.optuna_space import OptunaSpace
from tuning.studies.study import Study
from vhaf.models.config import EpisodeConfig

INSIDE = EpisodeConfig.usual_params("vhaf", 5, 5) | {"lr": 3e-5, "head_lr": 1e-4, "m": 1}


@pytest.mark.parametrize(
    ("change", "warned"),
    [
        ({}, []),
        ({"m": 0, "gamma": 0.0, "frozen_layers": 0}, []),
        ({"lr": 9.5e-5}, ["lr = 9.5e-05 is at the high end of 5e-06 to 0.0001"]),
        ({"m": 3}, ["m = 3 is at the high end of 0 to 3"]),
        ({"d3": 256}, ["d3 = 256 is at the low end of 256 to 2048"]),
    ],
)
def test_an_edge_is_named_where_the_range_could_be_wider(change, warned):
    trial, study = make_trial(0, [0.9], params=INSIDE | change), load_study("fewasp")
    keys = [key for key, _ in OptunaSpace(study).dimensions["vhaf"].values()]
    assert list(edge_warnings(trial, study, dict.fromkeys(keys, 0.2))) == warned
    assert not list(edge_warnings(trial, study, dict.fromkeys(keys, 0.02))), "it has no importance"


def test_importance_is_measured_where_all_have_trained_equally_long():
    rates = {"log": [1e-6, 1e-2]}
    study = Study.parse({"space": {"lr": rates, "head_lr": rates, "model": "vhaf"}})
    trials = []
    for number, (early, late) in enumerate(np.random.default_rng(0).random((60, 2))):
        params = INSIDE | {"lr": 10 ** (4 * early - 6), "head_lr": 10 ** (4 * late - 6)}
        trials.append(make_trial(number, [0.5 + early / 10, 0.7 + late / 4], params=params))
    shares = importance(trials, study)
    assert shares.keys() == {"lr", "head_lr"}
    assert shares["lr"] > 0.8
    assert not importance(trials[:7], study)
