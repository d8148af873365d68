"""PyTorch's meta device as a GPU: it takes the code's GPU branches, with real shapes and no arithmetic."""

import weakref
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vhaf.compute.hardware import Hardware

META = Hardware(torch.device("meta"), torch.bfloat16)
aten = torch.ops.aten


class Meter(TorchDispatchMode):
    """The most bytes that tensors held at once, and each time that a GPU would have made the host wait."""

    def __init__(self, device="meta"):
        super().__init__()
        self._device, self._live = device, set()
        self.held = self.peak = self.waits = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        result = self._run(operation, arguments, options)
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.device.type == self._device:
                self._count(tensor.untyped_storage())
        return result

    def _run(self, operation, arguments, options):
        first = arguments[0] if arguments else None
        if operation is aten._local_scalar_dense.default and first.is_meta:
            self.waits += 1
            return True if first.dtype == torch.bool else 1.0
        if operation is aten._to_copy.default and (target := options.get("device")):
            if first.is_meta and target.type == "cpu":
                self.waits += 1
                return torch.rand(first.shape).round().to(options.get("dtype") or first.dtype)
            self.waits += first.is_cpu and target.type == "meta" and not options.get("non_blocking")
        if operation is aten._fused_adamw_.default and first[0].is_meta:
            return None
        return operation(*arguments, **options)  # what has a shape that depends on values raises here

    def _count(self, storage):
        if (key := id(storage)) not in self._live:
            self._live.add(key)
            self.held += storage.nbytes()
            self.peak = max(self.peak, self.held)
            weakref.finalize(storage, self._free, key, storage.nbytes())

    def _free(self, key, size):
        self._live.discard(key)
        self.held -= size


@contextmanager
def simulated_gpu():
    """PyTorch's fused and foreach code would refuse the meta device."""
    with (
        patch("torch.optim.adam._device_dtype_check_for_fused"),
        patch("torch.nn.utils.clip_grad._device_has_foreach_support", return_value=True),
        patch("torch.nn.utils.clip_grad._has_foreach_support", return_value=True),
        Meter() as meter,
    ):
        yield meter
