from tuning.studies.files import load_study
from tuning.tasks.episodes import threshold_settings
from vhaf.models.config import EpisodeConfig

SUGGESTED = EpisodeConfig.usual_params("vhaf", 5, 5) | {
    "lambda": 2.0,
    "gamma": 1.0,
    "alpha": 0.6,
    "tau0": 0.2,
}


def test_the_suggested_and_the_papers_come_first_and_the_rest_cover_the_ranges():
    settings = threshold_settings(load_study("fewasp"), SUGGESTED)
    assert settings[0] == {"lambda": 2, "gamma": 1, "alpha": 0.6, "tau0": 0.2}
    assert settings[1] == {"lambda": 1, "gamma": 5, "alpha": 0.8, "tau0": 0.5}
    assert len({tuple(each.values()) for each in settings}) == 16
    assert {int((each["alpha"] - 0.5) / 0.1) for each in settings[2:]} == set(range(5))
    assert {int((each["tau0"] - 0.05) / 0.11) for each in settings[2:]} == set(range(5))
    assert all(0.1 <= each["lambda"] <= 10 and 0 <= each["gamma"] <= 10 for each in settings)


def test_what_the_study_fixes_stays_fixed():
    fixed = ["lambda=2", "gamma=1", "tau0=0.2"]
    assert threshold_settings(load_study("fewasp", [*fixed, "alpha=[0.6, 0.9]"]), SUGGESTED) == [
        {"lambda": 2, "gamma": 1, "alpha": each, "tau0": 0.2} for each in (0.6, 0.9)
    ]
    assert not threshold_settings(load_study("fewasp", [*fixed, "alpha=0.6"]), SUGGESTED)
    assert not threshold_settings(load_study("fewasp", ["threshold_settings=1"]), SUGGESTED)
