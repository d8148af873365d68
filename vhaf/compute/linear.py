"""Linear layers through the faster of PyTorch's two matmul libraries for the CPU."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_WORTHWHILE_PRODUCTS = 20_000_000  # below this, preparing a kernel for a new shape costs more than it saves


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    products = inputs.numel() * len(weight)
    if (
        not torch.jit.is_tracing()
        and inputs.is_cpu
        and inputs.dtype == torch.float32
        and products >= _WORTHWHILE_PRODUCTS
        and _mkl_is_slow()
    ):
        return _OneDnnLinear.apply(inputs.flatten(0, -2), weight, bias).unflatten(0, inputs.shape[:-1])
    return nn.functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


@cache
def _mkl_is_slow() -> bool:
    """PyTorch gives float32 to MKL, which leaves AMD's AVX-512 unused and runs at half of oneDNN's rate."""
    features = torch.cpu.get_capabilities()
    is_amd = bool(features.get("sse4a"))  # no other maker has it
    return is_amd and bool(features.get("avx512_f")) and torch.backends.mkldnn.is_available()


def _times_transposed(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _times_transposed(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (inputs, weight) = gradients, ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            _times_transposed(gradient, weight.T) if for_inputs else None,
            _times_transposed(gradient.T, inputs.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
