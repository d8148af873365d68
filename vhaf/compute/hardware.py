"""Which device and precision the model work uses."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from joblib import cpu_count

from vhaf.compute import gpu

Precision = Literal["auto", "float32", "bfloat16", "float16"]

PIECE_TOKENS = (1024, 256)  # after memory has run out once, and twice
_FIRST_WITH_TENSOR_CORES = (7, 0)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware: emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def fastest_precision(device: torch.device) -> Precision:
    if has_bfloat16(device):
        return "bfloat16"
    is_fast_in_half = device.type == "cuda" and torch.cuda.get_device_capability() >= _FIRST_WITH_TENSOR_CORES
    return "float16" if is_fast_in_half else "float32"


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of the encoder's arithmetic; weights and heads stay in float32
    piece_tokens: int | None = None  # then only so many tokens' activations are held at once

    @classmethod
    def detect(cls, precision: Precision = "auto", *, allow_gpu: bool = True) -> Self:
        on_gpu = allow_gpu and torch.cuda.is_available() and not gpu.problem()
        return cls._on(torch.device("cuda" if on_gpu else "cpu"), precision)

    @classmethod
    def granted_gpu(cls, precision: Precision = "auto") -> Self:
        """For work that was promised a GPU, and would be useless on the one core that comes with it."""
        if problem := gpu.problem():
            raise gpu.UnusableGpu(gpu.refusal(problem))
        return cls._on(torch.device("cuda"), precision)

    @classmethod
    def _on(cls, device: torch.device, precision: Precision) -> Self:
        if device.type == "cuda":
            gpu.choose_kernels()
        if torch.get_num_threads() > (usable := cpu_count()):  # PyTorch does not see a container's quota
            torch.set_num_threads(usable)
        return cls(device, getattr(torch, fastest_precision(device) if precision == "auto" else precision))

    def after_running_out(self, times: int) -> Self:
        return replace(self, piece_tokens=PIECE_TOKENS[min(times, len(PIECE_TOKENS)) - 1]) if times else self

    @property
    def is_gpu(self) -> bool:
        return self.device.type != "cpu"

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name() if self.is_gpu else "CPU"

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def __str__(self) -> str:
        pieces = f", in pieces of {self.piece_tokens} tokens" if self.piece_tokens else ""
        return f"{self.device.type}, {self.precision}{pieces}"
