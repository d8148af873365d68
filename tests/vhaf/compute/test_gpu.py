"""The choice of a device, with PyTorch's answers as other machines give them."""

from types import SimpleNamespace

import pytest
import torch

from vhaf.compute import gpu
from vhaf.compute.hardware import Hardware


@pytest.fixture
def machine(monkeypatch):
    def pretend(cuda, failure=None, capability=(9, 0)):
        def run_kernel():
            if failure:
                raise RuntimeError(failure)

        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(gpu, "_run_kernel", run_kernel)
        monkeypatch.setattr(gpu, "problem", gpu.problem.__wrapped__)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cuda))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: capability >= (8, 0))

    return pretend


@pytest.mark.parametrize(
    ("cuda", "failure", "named"),
    [
        (None, None, "built without CUDA"),
        ("13.0", "The NVIDIA driver on your system is too old (found version 12020)", "too old.*driver 580"),
        ("13.0", "CUDA error: no kernel image is available", "no V100.*CUDA 12.6"),
        ("12.6", "Found no NVIDIA driver on your system", "nvidia-smi"),
    ],
)
def test_a_granted_gpu_that_does_not_work_is_refused_with_the_remedy(machine, cuda, failure, named):
    machine(cuda, failure)
    with pytest.raises(gpu.UnusableGpu, match=f"{named}.*gpus_per_trial=0"):
        Hardware.granted_gpu()
    assert not Hardware.detect().is_gpu


@pytest.mark.parametrize(
    ("capability", "precision"),
    [((6, 0), "float32"), ((7, 0), "float16"), ((7, 5), "float16"), ((8, 0), "bfloat16")],
)
def test_each_generation_gets_its_fastest_precision_and_neither_triton_nor_cudnn_attention(
    machine, monkeypatch, capability, precision
):
    machine("12.6", capability=capability)
    triton, disabled = torch.backends.python_native.triton, []
    monkeypatch.setattr(type(triton), "disable", lambda self: disabled.append(self.name))
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert str(Hardware.granted_gpu()) == f"cuda, {precision}"
    assert (disabled, torch.backends.cuda.cudnn_sdp_enabled()) == (["triton"], False)


def test_a_pytorch_from_before_python_native_gets_its_gpu(machine, monkeypatch):
    machine("13.0")
    monkeypatch.setattr(torch, "backends", SimpleNamespace(cuda=torch.backends.cuda))
    assert Hardware.granted_gpu().is_gpu


def test_work_that_falls_back_to_the_cpu_can_say_why(machine, monkeypatch, tmp_path):
    machine(None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("vhaf.compute.driver.DEVICE", tmp_path / "nvidiactl")
    assert gpu.idle_card() is None
    (tmp_path / "nvidiactl").touch()
    assert "built without CUDA" in gpu.idle_card()
