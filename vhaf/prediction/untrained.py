"""A pretrained encoder as it came, for a user who has no labels and so no model."""

from collections.abc import Sequence

from vhaf.compute.hardware import Hardware
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import resolve
from vhaf.encoder.vocabulary import MULTILINGUAL, misfit, plain_tokenizer
from vhaf.models.config import MINILM, EpisodeConfig, OwnConfig
from vhaf.models.detector import Detector


def encoder_for(texts: Sequence[str]) -> str:
    """By the same sign of another language as in a search."""
    return MULTILINGUAL if misfit(texts, MINILM, plain_tokenizer(MINILM)) else MINILM


def untrained_detector(encoder: str, cache: EncoderCache | None = None) -> Detector:
    """It reads support sets as a model of own classes reads those that are added to it."""
    source, hardware = resolve(encoder), Hardware.detect("float32")
    depth, max_tokens = (
        load_encoder(source, hardware.device).depth,
        OwnConfig.model_fields["max_tokens"].default,
    )
    config = EpisodeConfig.from_params(EpisodeConfig.untrained_params(encoder, depth, max_tokens))
    return Detector(config, {"encoder": source}, hardware, cache=cache)
