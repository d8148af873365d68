import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuning.studies.duration import format_duration, parse_duration
from tuning.studies.files import SHIPPED, load_study, to_yaml
from vhaf.errors import InputError
from vhaf.models.config import EpisodeConfig

CLEAN = "budget: {trials: 3}\nspace:\n  lr: {log: [1e-5, 0.001]}  # é\n  special_tokens: [false, true]\n"


def load(tmp_path, content):
    (tmp_path / "study.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_study(str(tmp_path / "study.yaml"))


@pytest.mark.parametrize("name", ["quick", "fewasp"])
def test_a_default_study_searches_the_papers_parameters(name):
    study = load_study(name)
    searched = {name for model in ("vhaf", "proto-slwla") for name in study.search_space.searched(model)}
    assert searched >= {"lambda", "gamma", "alpha", "d3", "frozen_layers", "m", "tau", "lr", "head_lr"}
    assert study.asha.rungs


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_study_survives_printing(name, tmp_path):
    study = load_study(name)
    assert load(tmp_path, to_yaml(study)).model_dump() == study.model_dump()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("1e-5", "1.0E-05"),
        CLEAN.replace("false, true", "False, True"),
        f"---\n{CLEAN}asha:\n",
    ],
)
def test_a_file_as_people_save_it_is_the_same_study(tmp_path, saved):
    assert load(tmp_path, saved).model_dump() == load(tmp_path, CLEAN).model_dump()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("budgte: {}", "did you mean 'budget'"),
        ("budget: {trials: 0}", "budget.trials"),
        ("budget: {time: 90}", "budget.time: give a time with its unit"),
        ("format: 5", "format"),
        ("space: {lr: {log: [0, 1]}}", "space.lr: a log range must lie above 0"),
        ("space: {lr: {float: [2, 1]}}", "space.lr: the range's low end"),
        ("space: {lr: []}", "space.lr"),
        ("space: {lr: .nan}", "space.lr"),
        ("space: {m: {float: [0, 3]}}", "space.m: takes whole numbers"),
        ("space: {gamma: 3}", "belongs under space.model.vhaf"),
        ("space: {model: {vhaf: {alpha: {float: [0.5, 2]}}}}", "space.model.vhaf.alpha"),
        ("space: {model: vhafx}", "unknown model 'vhafx'"),
        ("seed: 1\nseed: 2", "line 2: not valid YAML"),
        ("space:\n\tlr: 1", "line 2: not valid YAML"),
        ("data: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "holds no settings"),
        pytest.param("#" * 200_000, "larger than 100,000 bytes", id="huge"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, content, named):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, content)
    assert named in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_short_keys_find_their_sections_and_flags_win():
    study = load_study("quick", ["gamma=2", "ways=3", "lr=[1e-5, 2e-5]", "trials=9"], {"budget.trials": 4})
    assert study.space["model"]["vhaf"]["gamma"] == 2
    assert (study.episode.ways, study.space["lr"], study.budget.trials) == (3, [1e-5, 2e-5], 4)


def test_choosing_a_model_keeps_its_ranges():
    chosen = load_study("quick", flags={"model": ["vhaf"]}).space["model"]
    assert chosen == {"vhaf": load_study("quick").space["model"]["vhaf"]}


def test_budget_and_resources_do_not_decide_what_a_search_is():
    quick = load_study("quick").deciding()
    assert load_study("quick", ["trials=99", "retries=0"]).deciding() == quick
    assert load_study("quick", ["seed=1"]).deciding() != quick


@settings(derandomize=True, database=None)
@given(st.integers(1, 10**7))
def test_a_duration_survives_printing(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    ("params", "idle"),
    [
        ({"model": "vhaf", "m": 1}, {"tau"}),
        (
            {"model": "vhaf", "learned_threshold": False},
            {"lambda", "gamma", "alpha", "tau0", "d4", "mlm", "label_words_from"},
        ),
        ({"model": "prototypical", "m": 2}, {"m", "mlm", "label_words_from"}),
    ],
)
def test_parameters_without_effect_are_told_apart(params, idle):
    params = EpisodeConfig.from_params(params | {"prefix": "query: "}).params()
    assert params.keys() - load_study("quick").acting(params).keys() == idle
