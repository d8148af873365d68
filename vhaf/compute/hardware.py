"""Which device and precision the model work uses."""

from dataclasses import dataclass
from typing import Literal, Self

import torch

Precision = Literal["auto", "float32", "bfloat16"]


def has_bfloat16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware: emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of the encoder's arithmetic; weights and heads stay in float32

    @classmethod
    def detect(cls, precision: Precision = "auto", *, allow_gpu: bool = True) -> Self:
        device = torch.device("cuda" if allow_gpu and torch.cuda.is_available() else "cpu")
        reduced = precision == "bfloat16" or (precision == "auto" and has_bfloat16(device))
        return cls(device, torch.bfloat16 if reduced else torch.float32)

    def __str__(self) -> str:
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}"
