import pytest
import safetensors.torch
import torch

from tests.vhaf.helpers import differing
from vhaf import checkpoints
from vhaf.errors import InputError

TENSORS = {"count": torch.tensor(3), "transposed": torch.arange(6.0, requires_grad=True).view(2, 3).T}


def test_tensors_round_trip():
    assert not differing(checkpoints.from_bytes(checkpoints.to_bytes(TENSORS), "file"), TENSORS)


@pytest.mark.parametrize("kept", [0, 5, 20, -1])
def test_a_cut_file_is_damaged(kept):
    with pytest.raises(InputError, match="step-3 is damaged"):
        checkpoints.from_bytes(checkpoints.to_bytes(TENSORS)[:kept], "step-3")


def test_a_later_format_is_refused():
    content = safetensors.torch.save({"weight": torch.ones(1)}, metadata={"vhaf_format": "2"})
    with pytest.raises(InputError, match="step-3 has format 2"):
        checkpoints.from_bytes(content, "step-3")
