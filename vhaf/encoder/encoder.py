"""A pretrained encoder with its lower layers frozen."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import torch
from pydantic import Field
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from vhaf.compute.hardware import Hardware
from vhaf.encoder import packed
from vhaf.encoder.batching import length_sorted_batches
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.encoder.pretrained import Pretrained, layers_of, text_encoder_of
from vhaf.encoder.reader import TextReader
from vhaf.encoder.stock import run_padded
from vhaf.errors import InputError
from vhaf.settings import Settings

BERT_BASE = "google-bert/bert-base-uncased"
MAX_CHARACTERS = 50_000  # far past any token limit; tokenising the rest would only cost time
# A fast tokenizer keeps each call's settings in itself. Two loads of one folder share a tokenizer, so
# one lock per model would not do.
TOKENIZER_LOCK = threading.Lock()


class EncoderParams(Settings):
    """Defaults are those that the papers share."""

    encoder: str = Field(BERT_BASE, min_length=1)
    prefix: str = ""  # that the encoder expects before each text
    frozen_layers: int = Field(6, ge=0)
    frozen_dropout: bool = False
    special_tokens: bool = False
    max_tokens: int = Field(100, ge=4)


def check_fits(params: EncoderParams, pretrained: Pretrained) -> None:
    if params.frozen_layers > pretrained.depth:
        raise InputError(
            f"frozen_layers: {params.frozen_layers} is more than the {pretrained.depth} layers "
            f"of {params.encoder}"
        )
    if params.max_tokens > pretrained.token_limit:
        raise InputError(
            f"max_tokens: {params.max_tokens} is more than the {pretrained.token_limit} "
            f"that {params.encoder} takes"
        )


class Encoder(nn.Module):
    """The embeddings are always frozen. Frozen parts run without dropout unless `frozen_dropout` is set."""

    def __init__(
        self,
        pretrained: Pretrained,
        params: EncoderParams,
        hardware: Hardware,
        cache: EncoderCache | None = None,
    ) -> None:
        super().__init__()
        check_fits(params, pretrained)
        self.pretrained, self.params, self.hardware = pretrained, params, hardware
        self.network = pretrained.trainable_copy(params.frozen_layers)
        layers = layers_of(self.network)
        self._lower, self._upper = layers[: params.frozen_layers], layers[params.frozen_layers :]
        self._cache, self._is_cached = cache or EncoderCache(0), cache is not None
        self.eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode and self.params.frozen_dropout)
        for layer in self._upper:
            layer.train(mode)
        self.training = mode
        return self

    @cached_property
    def reader(self) -> TextReader:
        shared = getattr(self.pretrained.tokenizer, "backend_tokenizer", None)
        own = shared and Tokenizer.from_str(shared.to_str())  # transformers keeps changing the shared one
        params, context = self.params, getattr(self.params, "context", 0)
        return TextReader(own, params.max_tokens, params.special_tokens, params.prefix, context)

    def tokenise(self, texts: Sequence[str]) -> list[np.ndarray]:
        tokenizer, params = self.pretrained.tokenizer, self.params

        def compute(positions: list[int]) -> list[np.ndarray]:
            with TOKENIZER_LOCK:
                sentences = tokenizer(
                    [params.prefix + texts[position][:MAX_CHARACTERS] for position in positions],
                    add_special_tokens=params.special_tokens,
                    truncation=True,
                    max_length=params.max_tokens,
                    split_special_tokens=True,  # "[SEP]" in a review is text
                )["input_ids"]
            return [np.array(ids or [tokenizer.unk_token_id or 0], dtype=np.int32) for ids in sentences]

        scope = (self.pretrained.source.revision, params.prefix, params.special_tokens, params.max_tokens)
        return self._cache.get_or_compute(scope, texts, compute)

    def forward(self, texts: Iterable[str]) -> EncodedTexts:
        """Encode each distinct text once."""
        distinct = list(dict.fromkeys(texts))
        sentences = self.tokenise(distinct)
        lengths = [len(ids) for ids in sentences]
        batches = list(length_sorted_batches(lengths, self._batch_tokens(), padded=self.hardware.is_gpu))
        encode = self._encode_lightly if self.hardware.piece_tokens and self.training else self._encode
        states = [encode([sentences[position] for position in batch]) for batch in batches]
        order = [position for batch in batches for position in batch]
        return EncodedTexts(
            [distinct[position] for position in order],
            [len(sentences[position]) for position in order],
            states[0] if len(states) == 1 else torch.cat(states),
        )

    def embed(self, texts: Iterable[str]) -> EncodedTexts:
        """The tokens' embeddings, before any context."""
        distinct = list(dict.fromkeys(texts))
        sentences = self.tokenise(distinct)
        ids = torch.from_numpy(np.concatenate(sentences)).to(self.hardware.device, non_blocking=True)
        return EncodedTexts(distinct, list(map(len, sentences)), self._embeddings(ids))

    def padded(self, ids_QT: Tensor, mask_QT: Tensor) -> tuple[Tokens, Tokens]:
        """The states and the embeddings of a padded batch, by operations that can be exported."""
        if packed.supports(self.network):
            states_QTD = packed.run_padded(self.network, layers_of(self.network), ids_QT, mask_QT)
        else:
            states_QTD = text_encoder_of(self.network)(input_ids=ids_QT, attention_mask=mask_QT.long())[0]
        return Tokens(states_QTD[None], mask_QT[None]), Tokens(self._embeddings(ids_QT)[None], mask_QT[None])

    def _embeddings(self, ids: Tensor) -> Tensor:
        """As wide as the states. ELECTRA's and ALBERT's are narrower, and zeros change no distance."""
        table = self.network.get_input_embeddings()
        missing = self.pretrained.width - table.weight.shape[1]
        return nn.functional.pad(table(ids), (0, int(missing))) if missing else table(ids)

    def _batch_tokens(self) -> int:
        if self.hardware.is_gpu:
            return self.hardware.piece_tokens or 32_768
        # Training takes an episode at once. Over a stream of texts, such batches would fragment the heap.
        usual = 4096 if self._is_cached else 1024
        if not packed.supports(self.network):
            usual = 384  # the stock forward pays for padding
        return min(usual, self.hardware.piece_tokens or usual)

    def _encode_lightly(self, sentences: list[np.ndarray]) -> Tensor:
        """The backward pass computes the activations again, so the update still sees its whole batch."""
        device_marker = torch.empty(0, device=self.hardware.device)  # whose random state is to be restored
        return checkpoint(lambda _: self._encode(sentences), device_marker, use_reentrant=False)

    def _encode(self, sentences: list[np.ndarray]) -> Tensor:
        if not packed.supports(self.network):
            return run_padded(text_encoder_of(self.network), sentences, self.hardware)
        if self._is_cached and not (self.training and self.params.frozen_dropout):
            states = torch.cat(self._cached_frozen(sentences))
        else:
            states = self._run_frozen(sentences, independent=False)
        return packed.run_layers(self.network, self._upper, states, [len(ids) for ids in sentences])

    def _run_frozen(self, sentences: list[np.ndarray], *, independent: bool) -> Tensor:
        states, lengths = packed.embed(self.network, sentences, self.hardware), list(map(len, sentences))
        return packed.run_layers(self.network, self._lower, states, lengths, independent=independent)

    def _cached_frozen(self, sentences: list[np.ndarray]) -> list[Tensor]:
        def compute(positions: list[int]) -> list[Tensor]:
            missing = [sentences[position] for position in positions]
            # Independent, so that a hit equals a miss, and a resumed trial an uninterrupted one.
            states = self._run_frozen(missing, independent=True)
            # Clones, because a view would keep the whole batch alive past its eviction.
            return [part.clone() for part in states.split([len(ids) for ids in missing])]

        scope = (self.pretrained.source.revision, self.params.frozen_layers, self.hardware)
        return self._cache.get_or_compute(scope, [ids.tobytes() for ids in sentences], compute)
