import numpy as np

from tests.tuning.records import make_trial
from tuning.report.parameters import importance
from tuning.studies.study import Study
from vhaf.models.config import EpisodeConfig

INSIDE = EpisodeConfig.usual_params("vhaf", 5, 5) | {"lr": 3e-5, "head_lr": 1e-4, "m": 1}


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
