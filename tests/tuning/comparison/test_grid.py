import pytest

from tuning.comparison.folders import data_name
from tuning.comparison.grid import column_studies, methods_of, reference_of
from tuning.studies.files import load_study
from tuning.tasks.episodes import threshold_settings
from vhaf.errors import InputError
from vhaf.models import FEW_SHOT_HEADS
from vhaf.models.config import BERT_BASE, EpisodeConfig
from vhaf.storage import hash_json

DEPTHS = {BERT_BASE: 12, "sentence-transformers/all-MiniLM-L6-v2": 6}


def rows(study):
    return {method.name: method.params(study.episode, DEPTHS) for method in methods_of(study)}


@pytest.mark.parametrize(
    ("name", "methods", "columns"),
    [*((f"vhaf-table-{n}", 9, 4) for n in (1, 2, 3)), ("vhaf-table-4", 5, 2), ("slwla-table-4", 9, 4)],
)
def test_a_table_s_study_has_its_paper_s_rows_and_columns(name, methods, columns):
    study = load_study(name)
    assert len({hash_json(params) for params in rows(study).values()}) == methods
    assert len(column_studies(study, 1)) == columns


def test_each_shape_gets_the_paper_s_values_for_it():
    study = load_study("vhaf-table-1")
    for column in column_studies(study, 1):
        shape = column.episode
        assert methods_of(study)[-1].params(shape, DEPTHS) == EpisodeConfig.usual_params(
            "vhaf", shape.ways, shape.shots
        )
        assert not column.asha.rungs


def test_baselines_has_every_method_and_a_variant_changes_only_what_it_names():
    study = load_study("baselines")
    found = rows(study)
    assert found.keys() >= FEW_SHOT_HEADS.keys()
    for name, values in study.compare.variants.items():
        assert found[name] == found[values["model"]] | values != found[values["model"]]


def test_each_row_tunes_only_the_thresholds_that_it_has():
    study = load_study("baselines")
    tuned = {name: set().union(*threshold_settings(study, params)) for name, params in rows(study).items()}
    assert tuned["vhaf"] == {"lambda", "gamma", "alpha", "tau0"}
    assert tuned["vhaf, fixed threshold"] == tuned["proto-awatt, fixed threshold"] == {"tau"}
    assert tuned["proto-awatt"] == tuned["lpn"] == set()


def test_choosing_models_keeps_their_variants_and_the_folder():
    study = load_study("baselines", flags={"compare.models": ["proto-awatt", "lpn"]})
    assert list(rows(study)) == ["proto-awatt", "proto-awatt, fixed threshold", "lpn"]
    assert reference_of(study, methods_of(study)) == "proto-awatt"
    assert study.deciding() == load_study("baselines").deciding()


def test_data_sets_of_one_name_are_told_apart():
    studies = column_studies(load_study("quick", ["datasets=[a/x.csv, b/x.csv, b/y.csv]"]), 1)
    assert [data_name(each, studies) for each in studies] == ["a/x.csv", "b/x.csv", "y.csv"]


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("variants={a: {d3: 8}}", "compare.variants: a: unknown model None"),
        ("variants={vhaf: {model: vhaf}}", "has a row already"),
        ("variants={a: {model: vhaf, atention: none}}", "compare.variants.a: .*did you mean 'attention'"),
        ("variants={a: {model: vhaf, d3: [8, 16]}}", "give one value"),
        ("variants={a: {model: vhaf, d3: 0}}", "compare.variants.a: .*d3"),
        ("variants={a: {model: vhaf, alpha: 0.5}}", "each run chooses alpha"),
        ("shapes=[5, 5]", r"list of \[ways, shots\]"),
        ("shapes=[[1, 5]]", "ways"),
        ("against=vhaff", "did you mean 'vhaf'"),
        ("compare.models=[lpn]", "unknown model 'lpn'; choose from vhaf, proto-slwla"),
    ],
)
def test_a_mistake_is_named(assignment, named):
    with pytest.raises(InputError, match=named):
        study = load_study("quick", [assignment])
        reference_of(study, methods_of(study))
        column_studies(study, 1)
