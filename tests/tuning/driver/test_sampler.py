import json
import math
from collections import defaultdict
from statistics import median

import pytest

from tests.tuning.records import make_trial
from tests.vhaf.helpers import MINILM
from tuning.driver.sampler import Sampler
from tuning.studies import portfolio
from tuning.studies.files import load_study
from tuning.studies.study import Study
from vhaf.models.config import BERT_BASE, EpisodeConfig

DEPTHS = defaultdict(lambda: 12, {MINILM: 6})


def search(study, count, score=lambda params: 0.5):
    trials = []
    # A new sampler each time, as after a resume.
    while len(trials) < count and (params := Sampler(study, DEPTHS).choose(trials)):
        trials.append(make_trial(len(trials), [score(params)], params=params))
    return [trial.params for trial in trials]


def test_the_portfolio_comes_first_with_both_models_and_label_words_only_where_the_paper_has_them():
    settings = json.loads(portfolio.FILE.read_bytes())["settings"]
    chosen = search(load_study("quick"), len(settings))
    assert [(each["model"], each["lr"], each["m"]) for each in chosen] == [
        (each["model"], each["lr"], int(each["model"] == "proto-slwla")) for each in settings
    ]
    assert all(each["refinement"] for each in chosen if each["model"] == "vhaf")
    assert {each["model"] for each in chosen[:3]} == {"vhaf", "proto-slwla"}
    assert search(load_study("fewasp", [f"encoder={BERT_BASE}"]), 1)[0]["frozen_layers"] == round(
        12 * settings[0]["frozen_share"]
    )


@pytest.mark.parametrize("name", ["own", "fewasp"])
def test_each_encoder_has_its_defaults_before_any_setting_varies_and_no_rung_stops_those(name):
    study = load_study(name)
    encoders = study.choices("encoder")
    chosen = search(study, len(encoders) + 3)
    assert [each["encoder"] for each in chosen[: len(encoders)]] == encoders
    assert len({(each["model"], each["head_lr"], each["m"]) for each in chosen[: len(encoders)]}) == 1
    assert Sampler(study, DEPTHS).spared == chosen[: len(encoders)]


def test_a_warm_start_is_tried_with_whichever_encoder_it_had():
    study = load_study("own")
    earlier = [each | {"m": 2} for each in search(study, 2)]
    sampler, trials = Sampler(study, DEPTHS, earlier), []
    for number in range(2):
        trials.append(make_trial(number, [0.5], params=sampler.choose(trials, study.choices("encoder"))))
    assert [trial.params for trial in trials] == earlier


def test_each_encoder_gets_frozen_layers_that_it_has_and_its_own_prefix():
    chosen = search(load_study("fewasp"), 40, lambda params: params["lr"])
    assert {(each["prefix"], "e5" in each["encoder"]) for each in chosen} == {("", False), ("query: ", True)}
    assert all(each["frozen_layers"] < DEPTHS[each["encoder"]] for each in chosen)


def test_each_papers_own_values_come_first_where_the_study_asks():
    first, second = search(load_study("fewasp", ["first=papers", f"encoder={BERT_BASE}"]), 2)
    assert [first, second] == [EpisodeConfig.usual_params(model, 5, 5) for model in ("vhaf", "proto-slwla")]
    assert [first[name] for name in ("lambda", "gamma", "alpha", "d3", "frozen_layers")] == [
        1,
        5,
        0.8,
        1024,
        6,
    ]
    assert (second["tau"], second["m"]) == (0.3, 1)


def test_choices_are_repeatable_distinct_conditional_and_in_range():
    study = load_study("fewasp")
    chosen = search(study, 20)
    assert chosen == search(study, 20) != search(load_study("fewasp", ["seed=1"]), 20)
    assert len({str(params) for params in chosen}) == 20
    for params in chosen:
        assert ("d3" in params, "e_m" in params) == (params["model"] == "vhaf", params["model"] != "vhaf")
        for name, dimension in study.search_space.searched(params["model"]).items():
            assert dimension.nearest(params[name]) == params[name]


def test_a_small_space_is_used_up_without_a_repeat():
    study = Study.parse({"space": {"m": [0, 1], "model": {"vhaf": {"d3": [8, 16, 32]}}}})
    pairs = sorted((params["m"], params["d3"]) for params in search(study, 10))
    assert pairs == [(m, d3) for m in (0, 1) for d3 in (8, 16, 32)]


def test_later_choices_gather_where_the_scores_are_high():
    def distance(params):
        return abs(math.log10(params["lr"]) + 2)

    study = Study.parse({"space": {"lr": {"log": [1e-8, 1e-1]}, "model": "vhaf"}})
    chosen = search(study, 40, lambda params: 1 - distance(params) / 10)
    assert median(map(distance, chosen[20:])) < 1  # at random it would be 2.5


def test_thresholds_neither_make_a_new_trial_nor_follow_the_auc():
    space = {"model": {"proto-slwla": {"tau": {"float": [0.1, 0.9]}}}}
    assert len(search(Study.parse({"space": space}), 3)) == 1
    study = Study.parse({"space": space, "evaluation": {"threshold_settings": 1}})
    taus = [params["tau"] for params in search(study, 40, lambda params: params["tau"])]
    assert sum(tau < 0.5 for tau in taus[20:]) >= 6


def test_a_warm_start_comes_first_as_nearly_as_the_space_allows():
    earlier = EpisodeConfig.usual_params("vhaf", 5, 5) | {
        "lr": 0.5,
        "d3": 500,
        "m": 2,
        "encoder": "gone",
        "d1": 7,
    }
    sampler = Sampler(load_study("fewasp", ["first=papers", f"encoder={BERT_BASE}"]), DEPTHS, [earlier])
    first = sampler.choose([])
    assert first == EpisodeConfig.usual_params("vhaf", 5, 5) | {"lr": 1e-4, "d3": 512, "m": 2}
    assert sampler.choose([make_trial(0, [0.5], params=first)]) == EpisodeConfig.usual_params("vhaf", 5, 5)


def test_listed_numbers_are_searched_by_their_order():
    """No value repeats, so only its neighbours can tell where the best one lies."""
    sizes = [37 * step % 101 + 1 for step in range(101)]
    study = Study.parse({"space": {"model": {"vhaf": {"d3": sizes}}}})
    chosen = search(study, 25, lambda params: 1 - abs(params["d3"] - 20) / 100)
    assert median(abs(params["d3"] - 20) for params in chosen[10:]) < 15  # at random it would be 30
