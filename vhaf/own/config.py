"""A configuration for the user's own classes."""

from typing import Any

from pydantic import Field

from vhaf.own.heads import HEADS
from vhaf.training.config import Configuration, TrainingParams, usual_prefix

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class OwnParams(TrainingParams):
    """The defaults were chosen over several corpora, on rows that no benchmark scores."""

    encoder: str = Field(MINILM, min_length=1)
    frozen_layers: int = Field(0, ge=0)
    special_tokens: bool = True
    max_tokens: int = Field(128, ge=4)
    lr: float = Field(1e-4, gt=0)
    head_lr: float = Field(3e-3, gt=0)
    averaging: int = Field(100, ge=0)
    joining: float = Field(0.5, ge=0, le=1)
    rarity_weight: float = Field(0.5, ge=0, le=1)
    ridge_penalty: float = Field(0.2, gt=0)
    name_weight: float = Field(3.0, gt=0)


class OwnConfig(OwnParams, Configuration):
    Common = OwnParams
    heads = HEADS
    frozen_share = 0


def untrained_params(encoder: str, depth: int, max_tokens: int) -> dict[str, Any]:
    """For a model that makes no update."""
    chosen = {"encoder": encoder, "frozen_layers": depth, "max_tokens": max_tokens, "averaging": 0}
    return OwnConfig.from_params({"model": "vhaf", "prefix": usual_prefix(encoder), **chosen}).params()
