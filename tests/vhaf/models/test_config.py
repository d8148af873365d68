import pytest

from vhaf.errors import InputError
from vhaf.models import FEW_SHOT_HEADS
from vhaf.models.config import BERT_BASE, EpisodeConfig


@pytest.mark.parametrize("model", FEW_SHOT_HEADS)
def test_the_flat_form_round_trips(model):
    config = EpisodeConfig.from_params({"model": model, "lr": 3e-4, "m": 2})
    assert EpisodeConfig.from_params(config.params()) == config


@pytest.mark.parametrize(("ways", "shots", "alpha", "per_update"), [(5, 5, 0.8, 2), (10, 7, 0.9, 1)])
def test_vhafs_paper_values(ways, shots, alpha, per_update):
    expected = {"encoder": BERT_BASE, "frozen_layers": 6, "lr": 1e-5, "head_lr": 1e-5, "m": 0, "patience": 5}
    expected |= {"lambda": 1, "gamma": shots, "alpha": alpha, "tau0": 0.5, "d1": 256, "d3": 1024, "d4": 256}
    assert (
        EpisodeConfig.usual_params("vhaf", ways, shots).items()
        >= (expected | {"episodes_per_update": per_update}).items()
    )


@pytest.mark.parametrize(("ways", "per_update"), [(5, 4), (10, 2)])
def test_proto_slwlas_paper_values(ways, per_update):
    expected = {
        "tau": 0.3,
        "e_m": 4,
        "m": 1,
        "max_tokens": 50,
        "patience": 3,
        "episodes_per_update": per_update,
    }
    assert EpisodeConfig.usual_params("proto-slwla", ways, 5).items() >= expected.items()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"model": "vhaf", "e_m": 3}, "unknown key 'e_m'"),
        ({"model": "vhaf", "frozen_layer": 3}, "did you mean 'frozen_layers'"),
        ({"model": "vhaf", "lambda": -1}, "^lambda: .* not -1"),
        ({"model": "vhaf", "lr": float("nan")}, "^lr: "),
        ({"model": "vhaf", "m": 11}, "^m: .*10"),
        ({"model": "proto"}, "unknown model 'proto'"),
        ({"model": ["vhaf"]}, "unknown model"),
        ({}, "unknown model"),
    ],
)
def test_a_bad_parameter_is_named(params, message):
    with pytest.raises(InputError, match=message):
        EpisodeConfig.from_params(params)
