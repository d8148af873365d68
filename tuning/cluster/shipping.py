"""Brings pretrained models to nodes that share no disk with the driver, once per node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vhaf.encoder.source import ModelSource
from vhaf.storage import created_once, vhaf_home

_CHUNK_BYTES = 2**26


@ray.remote(num_cpus=0)
def _read_chunk(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(_CHUNK_BYTES)


@dataclass(frozen=True)
class Shipment:
    origin: str  # the driver's node
    sources: dict[str, ModelSource]
    sizes: dict[Path, int]

    @classmethod
    def of(cls, sources: Mapping[str, ModelSource]) -> Self:
        sizes = {path: path.stat().st_size for source in sources.values() for path in source.files()}
        return cls(ray.get_runtime_context().get_node_id(), dict(sources), sizes)

    def __getitem__(self, name: str) -> ModelSource:
        """The model as this node can load it."""
        source = self.sources[name]
        if ray.get_runtime_context().get_node_id() == self.origin:
            return source
        folder = vhaf_home() / "cache" / "models" / source.revision
        with created_once(folder) as partial:
            if partial:
                partial.mkdir()
                for path in self.sizes:
                    if path.parent == source.folder:
                        self._copy(path, partial / path.name)
        return replace(source, folder=folder)

    def _copy(self, path: Path, target: Path) -> None:
        at_origin = _read_chunk.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(self.origin, soft=False)
        )
        with target.open("wb") as file:
            for offset in range(0, self.sizes[path], _CHUNK_BYTES):
                file.write(ray.get(at_origin.remote(path, offset)))
