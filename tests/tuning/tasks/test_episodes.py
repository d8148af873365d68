import json

import pytest

from tests.tuning.launching import tiny_study
from tests.tuning.records import assert_mirrored
from tests.vhaf.helpers import MINILM
from tuning.studies.files import load_study
from tuning.tasks.episodes import EpisodeTask
from vhaf.prediction.manifest import read_manifest


@pytest.mark.parametrize(("is_refined", "model"), [(True, "vhaf"), (False, "prototypical")])
def test_the_untrained_encoder_has_refinement_as_the_trial_has(is_refined, model):
    like = {"model": "proto-slwla", "encoder": "some/encoder", "max_tokens": 30, "refinement": is_refined}
    params = EpisodeTask.load(load_study("quick")).untrained_params(like, 6)
    assert (params["model"], params["refinement"]) == (model, is_refined)
    assert (params["encoder"], params["frozen_layers"], params["max_tokens"]) == ("some/encoder", 6, 30)


@pytest.mark.journey
def test_refinement_alone_is_shipped_where_training_spoils_it(machine, cached_model, vhaf):
    study = tiny_study(cached_model(MINILM).folder, ships="better")
    study["space"] |= {"frozen_layers": 5, "lr": 0.1, "model": {"vhaf": {"d3": 16, "refinement": True}}}
    machine.study.write_text(json.dumps(study))
    output = machine.search("--trials", 1).finish()
    assert "Training gained nothing" in output
    summary, manifest = machine.summary(), read_manifest(machine.out / "best")
    assert (manifest.provenance.episodes, manifest.params["refinement"]) == (0, True)
    scored = vhaf("evaluate", machine.out / "best", "--data", "sample", "--episodes", 6, "--json").out
    assert json.loads(scored)["auc"] == pytest.approx(summary["untrained"]["test_auc"], abs=0.01)
    assert_mirrored(machine.record(), machine.record().links.tracking_uri)
