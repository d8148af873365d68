"""A study's pretrained models, fetched and checked before any training."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch

from tuning.studies.study import Study
from vhaf.encoder.encoder import EncoderParams, check_fits
from vhaf.encoder.pretrained import layers_of, load_encoder, load_masked_language_model
from vhaf.encoder.source import ModelSource, resolve
from vhaf.errors import InputError
from vhaf.models.config import NO_MLM

_CPU = torch.device("cpu")


def _masked_language_models(study: Study) -> set[str]:
    """Those that a trial with m > 0 may have."""
    space, shape = study.search_space, study.episode
    needing = (model for model in space.models if max(space.extremes(model, "m", shape)) > 0)
    names = {mlm for model in needing for mlm in space.extremes(model, "mlm", shape)}
    return names - {NO_MLM} if study.kind.knows_classes else names


def sources_for(params: Mapping[str, Any], find: Callable[[str], ModelSource]) -> dict[str, ModelSource]:
    """The pretrained models of one configuration, under the keys that `Detector` expects."""
    return {part: find(params[part]) for part in (("encoder", "mlm") if params["m"] else ("encoder",))}


@dataclass(frozen=True)
class PretrainedModels:
    sources: dict[str, ModelSource]  # by the name that the study uses
    depths: dict[str, int]
    layer_bytes: dict[str, int]  # of one of each encoder's layers
    trainable_bytes: int  # of the encoder layers in the largest configuration
    usual_trainable_bytes: int  # and in an average one

    @classmethod
    def fetch(cls, *studies: Study, find: Callable[[str], ModelSource] = resolve, only: str = "") -> Self:
        """Of the encoders, `only` the one of that name, if it is given."""
        sources: dict[str, ModelSource] = {}
        depths: dict[str, int] = {}
        layer_bytes: dict[str, int] = {}
        trainable: list[int] = []

        def source(name: str) -> ModelSource:
            if name not in sources:
                sources[name] = find(name)
            return sources[name]

        spaces = [(study.search_space, study.episode) for study in studies]
        for space, shape, model in [(*each, model) for each in spaces for model in each[0].models]:
            with _blaming("space.encoder: "):
                listed = space.extremes(model, "encoder", shape)
                names = (only,) if only else listed
                encoders = {name: load_encoder(source(name), _CPU) for name in names}
            depths |= {name: encoder.depth for name, encoder in encoders.items()}
            for name, encoder in encoders.items():
                given = space.dimensions(model).get("frozen_layers")
                frozen = given.extremes() if given else (space.usual_frozen_layers(encoder.depth),)
                # The range is that of the deepest, which may not have been fetched.
                if len(names) < len(listed) or name != max(names, key=depths.__getitem__):
                    frozen = tuple(min(count, encoder.depth) for count in frozen)
                tokens = max(space.extremes(model, "max_tokens", shape))
                with _blaming("space."):
                    check_fits(
                        EncoderParams(encoder=name, frozen_layers=max(frozen), max_tokens=tokens), encoder
                    )
                layer_bytes[name] = sum(each.nbytes for each in layers_of(encoder.network)[-1].parameters())
                trainable += [(encoder.depth - count) * layer_bytes[name] for count in frozen]
        for name in sorted({name for study in studies for name in _masked_language_models(study)}):
            with _blaming("space.mlm: "):
                load_masked_language_model(source(name), _CPU)
        load_encoder.cache_clear()
        return cls(sources, depths, layer_bytes, max(trainable), sum(trainable) // len(trainable))

    def size(self, encoder: str) -> int:
        """Of its layers, to which its cost is about proportional."""
        return self.depths[encoder] * self.layer_bytes[encoder]

    @property
    def costs(self) -> dict[str, float]:
        """Of predicting with each encoder, where the smallest has 1."""
        return {name: self.size(name) / min(map(self.size, self.depths)) for name in self.depths}

    def heaviest(self, study: Study) -> list[dict[str, Any]]:
        """For each model, the configuration that needs the most memory and time."""
        space, found = study.search_space, []
        for model in space.models:
            ends = {name: dimension.extremes() for name, dimension in space.searched(model).items()}
            chosen = {name: max(values) for name, values in ends.items() if isinstance(values[0], int)}
            if "frozen_layers" in ends:
                chosen["frozen_layers"] = min(ends["frozen_layers"])
            encoders = space.extremes(model, "encoder", study.episode)
            chosen["encoder"] = max(encoders, key=self.size)
            found.append(space.complete(model, chosen, study.episode, self.depths))
        return found

    def revisions(self) -> dict[str, str]:
        return {name: source.revision for name, source in self.sources.items()}


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{setting}{error}") from None
