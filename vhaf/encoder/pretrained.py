"""A pretrained network and its tokenizer. It is loaded once and never modified."""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
import transformers
from torch import nn

from vhaf.encoder.source import ModelSource
from vhaf.errors import InputError, first_line


@dataclass(frozen=True)
class Pretrained:
    source: ModelSource
    tokenizer: Any
    network: Any

    @property
    def width(self) -> int:
        return int(self.network.config.hidden_size)

    @property
    def depth(self) -> int:
        return len(layers_of(self.network))

    @property
    def token_limit(self) -> int:
        positions = getattr(self.network.config, "max_position_embeddings", -1)
        embeddings = getattr(text_encoder_of(self.network), "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        if padding is not None:  # RoBERTa and MPNet count positions from after the padding's
            positions -= padding + 1
        return min(limit for limit in (positions, self.tokenizer.model_max_length) if limit > 0)

    def trainable_copy(self, frozen_layers: int) -> Any:
        """A network that owns the layers above `frozen_layers` and shares its other weights."""
        upper = layers_of(self.network)[frozen_layers:]
        trained = {id(weight) for layer in upper for weight in layer.parameters()}
        shared = {id(weight): weight for weight in self.network.parameters() if id(weight) not in trained}
        network = copy.deepcopy(self.network, shared)
        for layer in layers_of(network)[frozen_layers:]:
            layer.requires_grad_(True)
        return network


def text_encoder_of(network: Any) -> Any:
    # Not `config.is_encoder_decoder`: it is false for a T5 that was saved without its decoder.
    base = network.base_model
    return base.encoder if hasattr(base, "encoder") and hasattr(base, "decoder") else base


def layers_of(network: Any) -> list[nn.Module]:
    """The transformer layers, lowest first. Every family keeps them in its outermost module lists."""

    def outermost(module: nn.Module) -> list[nn.ModuleList]:
        if isinstance(module, nn.ModuleList):
            return [module]
        return [found for child in module.children() for found in outermost(child)]

    lists = outermost(text_encoder_of(network))
    depth = max(map(len, lists), default=0)
    stacks = [stack for stack in lists if len(stack) == depth]
    # XLM keeps a layer's attention, norms and feed-forward in parallel lists.
    return [parts[0] if len(parts) == 1 else nn.ModuleList(parts) for parts in zip(*stacks, strict=True)]


@lru_cache(maxsize=2)
def load_encoder(source: ModelSource, device: torch.device) -> Pretrained:
    pretrained, missing = _load(transformers.AutoModel, source, device)
    if used := [name for name in missing if not name.startswith(("pooler.", "decoder."))]:
        raise InputError(f"{source.name} lacks {len(used)} of its weights, such as {used[0]}")
    return pretrained


def load_masked_language_model(source: ModelSource, device: torch.device) -> Pretrained:
    pretrained, missing = _load(transformers.AutoModelForMaskedLM, source, device)
    # transformers would fill a missing head with random weights, and the words would be nonsense.
    if missing or pretrained.tokenizer.mask_token is None:
        raise InputError(
            f"{source.name} has no masked-language-model head; use one that has, such as BERT-base"
        )
    return pretrained


def _load(auto_class: Any, source: ModelSource, device: torch.device) -> tuple[Pretrained, list[str]]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder, **options)
        network, report = auto_class.from_pretrained(
            source.folder, dtype=torch.float32, output_loading_info=True, **options
        )
    except Exception as error:  # each format's reader has exceptions of its own
        raise InputError(f"cannot load {source.name}: {first_line(error)}") from None
    # Without its files a tokenizer still loads, and turns every word into the unknown token.
    files = tokenizer.vocab_files_names.values()
    if files and not any((source.folder / name).exists() for name in ("tokenizer.json", *files)):
        raise InputError(f"{source.name} has no tokenizer files; save its tokenizer beside the weights")
    network.requires_grad_(False).eval().to(device)
    return Pretrained(source, tokenizer, network), sorted(report["missing_keys"])
