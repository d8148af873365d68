"""What training and checkpoints need of a model: an encoder, a head, and their trainable weights."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from vhaf.compute.hardware import Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.encoder import Encoder
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import ModelSource
from vhaf.errors import InputError
from vhaf.training.config import Configuration


class EncoderWithHead(nn.Module):
    def __init__(
        self, config: Configuration, source: ModelSource, hardware: Hardware, cache: EncoderCache | None
    ) -> None:
        super().__init__()
        self.config, self.hardware = config, hardware
        self.encoder = Encoder(load_encoder(source, hardware.device), config, hardware, cache)

    def _new_head(self, seed: int, *arguments: object) -> nn.Module:
        method = self.config.heads[self.config.model]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            head = method(self.encoder.pretrained.width, method.Params.parse(self.config.head), *arguments)
        return head.to(self.hardware.device)

    def trainable(self) -> dict[str, nn.Parameter]:
        """The weights that a checkpoint holds."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @torch.no_grad()
    def load_trainable(self, weights: Mapping[str, Tensor]) -> None:
        for name, weight in self.named_parameters():
            saved = weights[name].shape if name in weights else None
            if saved != (weight.shape if weight.requires_grad else None):
                raise InputError(f"the checkpoint does not fit its configuration: {name} differs")
            if weight.requires_grad:
                weight.copy_(weights[name])
