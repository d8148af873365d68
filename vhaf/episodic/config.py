"""A configuration for episodes."""

from typing import Any, Literal

from pydantic import Field

from vhaf.models import HEADS, head_class
from vhaf.training.config import Configuration, TrainingParams, usual_prefix

_REFINEMENT_ALONE = {"model": "vhaf", "refinement": True, "variational": False, "learned_threshold": False}


class CommonParams(TrainingParams):
    label_words_from: Literal["support", "query"] = "support"
    joining: float = Field(0.0, ge=0, le=1)  # the share of training sentences that are joined to another


class Config(Configuration, CommonParams):
    """For episodes."""

    Common = CommonParams
    heads = HEADS
    frozen_share = 0.5  # as the papers freeze of BERT-base

    @classmethod
    def usual_params(cls, model: str, ways: int, shots: int) -> dict[str, Any]:
        return paper_params(model, ways, shots)


def paper_params(model: str, ways: int, shots: int) -> dict[str, Any]:
    """A value for every parameter of `model`: its paper's, for episodes of this shape."""
    return Config.from_params({"model": model, **head_class(model).paper_params(ways, shots)}).params()


def untrained_params(
    encoder: str, depth: int, max_tokens: int = 100, *, refinement: bool = False
) -> dict[str, Any]:
    """The encoder as it came. A class is the mean of its examples, or else the refinement's regression."""
    chosen = {"encoder": encoder, "frozen_layers": depth, "special_tokens": True, "max_tokens": max_tokens}
    head = _REFINEMENT_ALONE if refinement else {"model": "prototypical"}
    return Config.from_params({"prefix": usual_prefix(encoder), **chosen, **head}).params()
