"""Writes weights from a thread, so that training goes on meanwhile."""

import secrets
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor

from tuning.record.folder import Folder
from tuning.record.weights import write_weights

MOST_HELD = 4  # one being written, and behind it predictions, a checkpoint and a resume state


@dataclass(frozen=True, eq=False)
class _Write:
    name: str
    tensors: dict[str, Tensor]
    future: Future[None]


class Saver:
    """Files are written in order. One that is superseded before its turn is never written."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "saver")
        self._writes = deque[_Write]()
        self._spares: dict[str, dict[str, Tensor]] = {}  # of each kind of file, the last one written

    def save(self, folder: Folder, stem: str, tensors: Mapping[str, Tensor], supersedes: str | None) -> str:
        """The name that the file will have. The tensors may change as soon as this returns."""
        for write in list(self._writes):
            if write.name == supersedes and write.future.cancel():
                write.tensors.clear()
                self._writes.remove(write)
        self.settle(MOST_HELD - 1)
        # Never the same name twice: a worker that was given up for lost may still be writing.
        name = f"{stem}-{secrets.token_hex(3)}.safetensors"
        spares = self._spares.pop(kind := stem.partition("-")[0], {})
        copy = {key: _copied(tensor, spares.pop(key, None)) for key, tensor in tensors.items()}
        self._writes.append(_Write(name, copy, self._thread.submit(self._write, folder, name, kind, copy)))
        return name

    def expect(self, kind: str, tensors: Mapping[str, Tensor]) -> None:
        """Get memory ready for a file like this."""
        shapes = {key: (tensor.shape, tensor.dtype) for key, tensor in tensors.items()}

        def make_room() -> None:
            spares = self._spares.setdefault(kind, {})
            for key, (shape, dtype) in shapes.items():
                if key not in spares:
                    spares[key] = torch.zeros(shape, dtype=dtype)

        self._thread.submit(make_room)

    def settle(self, unwritten: int) -> None:
        """Wait until at most so many files are `unwritten`, and raise the error of any write that failed."""
        while self._writes and (len(self._writes) > unwritten or self._writes[0].future.done()):
            self._writes.popleft().future.result()

    def _write(self, folder: Folder, name: str, kind: str, tensors: dict[str, Tensor]) -> None:
        write_weights(folder, name, tensors)
        self._spares[kind] = tensors


def _copied(tensor: Tensor, spare: Tensor | None) -> Tensor:
    """Memory that has been used before fills several times as fast as new memory."""
    if spare is None or (spare.shape, spare.dtype) != (tensor.shape, tensor.dtype):
        return tensor.detach().to("cpu", copy=True)
    return spare.copy_(tensor.detach())
