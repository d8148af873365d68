"""PyTorch's meta device as a GPU: it takes the code's GPU branches, with real shapes and no arithmetic."""

import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vhaf.compute.hardware import Hardware

META = Hardware(torch.device("meta"), torch.bfloat16)
aten = torch.ops.aten


class Meter(TorchDispatchMode):
    """What the host asks of a device, and the most bytes that the device's tensors held at once."""

    def __init__(self, device: str = "meta") -> None:
        super().__init__()
        self._device, self._live = device, set[int]()
        self.calls = Counter[Any]()  # by operator
        self.held = self.peak = self.copies = self.waits = 0

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        self.calls[operation] += 1
        result = self._run(operation, arguments, options or {})
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor) and tensor.device.type == self._device:
                self._count(tensor.untyped_storage())
        return result

    def _run(self, operation: Any, arguments: Any, options: dict[str, Any]) -> Any:
        first: Any = arguments[0] if arguments else None
        if operation is aten._local_scalar_dense.default and first.is_meta:
            self.waits += 1
            return True if first.dtype == torch.bool else 1.0
        if operation is aten._to_copy.default and (target := options.get("device")):
            if first.is_meta and target.type == "cpu":
                self.waits += 1
                return torch.rand(first.shape).round().to(options.get("dtype") or first.dtype)
            if first.is_cpu and target.type == "meta":
                self.copies += 1
                self.waits += not options.get("non_blocking")
        if operation is aten._fused_adamw_.default and first[0].is_meta:
            return None
        return operation(*arguments, **options)  # what has a shape that depends on values raises here

    def _count(self, storage: torch.UntypedStorage) -> None:
        if (key := id(storage)) not in self._live:
            self._live.add(key)
            self.held += storage.nbytes()
            self.peak = max(self.peak, self.held)
            weakref.finalize(storage, self._free, key, storage.nbytes())

    def _free(self, key: int, size: int) -> None:
        self._live.discard(key)
        self.held -= size


def _fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, dropout_p: float) -> Tensor:
    """As CUDA runs it: the mask becomes a bias, for one kernel. The meta device would take dozens."""
    bias = torch.where(mask, q.new_zeros(()), -torch.inf) if mask.dtype == torch.bool else mask
    bias = bias.expand(*q.shape[:-1], k.shape[-2])
    return aten._scaled_dot_product_efficient_attention(q, k, v, bias, q.requires_grad, dropout_p)[0]


def _fused_dropout(values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return aten.native_dropout(values, p, True)[0] if training and p else values


@contextmanager
def simulated_gpu() -> Iterator[Meter]:
    """PyTorch's fused and foreach code would refuse the meta device, or pass it over."""
    with (
        patch("torch.optim.adam._device_dtype_check_for_fused"),
        patch("torch.nn.utils.clip_grad._device_has_foreach_support", return_value=True),
        patch("torch.nn.utils.clip_grad._has_foreach_support", return_value=True),
        patch("vhaf.encoder.layout.scaled_dot_product_attention", _fused_attention),
        patch("torch.nn.functional.dropout", _fused_dropout),
        Meter() as meter,
    ):
        yield meter
