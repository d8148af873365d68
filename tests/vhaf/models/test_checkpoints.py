import pytest
import safetensors.torch
import torch

from tests.vhaf.helpers import differing
from vhaf.errors import InputError
from vhaf.models import checkpoints

TENSORS = {"count": torch.tensor(3), "transposed": torch.arange(6.0, requires_grad=True).view(2, 3).T}


@pytest.fixture
def path(tmp_path):
    checkpoints.save(TENSORS, tmp_path / "file")
    return tmp_path / "file"


def test_tensors_round_trip(path):
    assert not differing(checkpoints.load(path, "file"), TENSORS)


def test_whoever_may_read_other_files_may_read_it(path):
    path.with_name("other").touch()
    assert path.stat().st_mode == path.with_name("other").stat().st_mode


@pytest.mark.parametrize("kept", [0, 5, 20, -1])
def test_a_cut_file_is_damaged(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="step-3 is damaged"):
        checkpoints.load(path, "step-3")


def test_a_later_format_is_refused(path):
    safetensors.torch.save_file({"weight": torch.ones(1)}, path, metadata={"vhaf_format": "2"})
    with pytest.raises(InputError, match="step-3 has format 2"):
        checkpoints.load(path, "step-3")
