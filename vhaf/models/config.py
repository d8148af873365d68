"""One configuration: everything that decides what a training run computes, data and seed aside."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from vhaf.data.limits import MAX_LABEL_WORDS
from vhaf.encoder.encoder import BERT_BASE, EncoderParams
from vhaf.errors import InputError
from vhaf.models import FEW_SHOT_HEADS, HEADS
from vhaf.models.head import Head
from vhaf.settings import unknown

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
NO_MLM = "none"  # as `mlm` on own classes: label words are then the most typical of a class's rows
_REFINEMENT_ALONE = {"model": "vhaf", "refinement": True, "variational": False, "learned_threshold": False}


def usual_prefix(encoder: str) -> str:
    """E5 was trained with one, and its authors give "query: " for all but retrieval."""
    return "query: " if re.search(r"(^|[/-])e5-(small|base|large)(?!.*instruct)", encoder.lower()) else ""


def uses_mlm(params: Mapping[str, Any]) -> bool:
    return params["m"] > 0 and params["mlm"] != NO_MLM


class TrainingParams(EncoderParams):
    """The parameters of every model in every task. Defaults are those that the papers share."""

    lr: float = Field(1e-5, gt=0)
    head_lr: float = Field(1e-5, gt=0)
    schedule: Literal["constant", "linear"] = "constant"
    averaging: int = Field(0, ge=0)
    weight_decay: float = Field(0.0, ge=0)
    episodes_per_update: int = Field(1, ge=1)
    patience: int = Field(0, ge=0)
    m: int = Field(0, ge=0, le=MAX_LABEL_WORDS)
    mlm: str = Field(BERT_BASE, min_length=1)
    joining: float = Field(0.0, ge=0, le=1)  # the share of training sentences that are joined to another


class Config(TrainingParams):
    """A model and its parameters. Each task has a subclass, with its own defaults."""

    Common: ClassVar[type[TrainingParams]]
    heads: ClassVar[Mapping[str, type[Head[Any]]]]
    usual_models: ClassVar[list[str]]  # those of a study that names none
    frozen_share: ClassVar[float]  # of the encoder's layers, where a study does not say
    warm_up: ClassVar[int] = 0  # batches over which the learning rates rise

    model: str
    head: dict[str, Any]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Build from the flat form that studies, records and MLflow use."""
        model = str(params.get("model"))
        own_params, shared = cls.head_class(model).Params, {"model", *cls.Common.names()}
        allowed = [*own_params.names(), *cls.Common.names(), "model"]
        if strangers := [name for name in params if name not in allowed]:
            raise InputError(unknown("key", strangers[0], allowed))
        own = {name: value for name, value in params.items() if name not in shared}
        head = own_params.parse(own).model_dump()
        return cls.parse({name: params[name] for name in shared & params.keys()} | {"head": head})

    @classmethod
    def head_class(cls, model: str) -> type[Head[Any]]:
        if model in HEADS.keys() - cls.heads.keys():
            raise InputError(f"{model} cannot take new classes, so it needs task: own, as the study own has")
        if model not in cls.heads:
            raise InputError(unknown("model", model, cls.heads))
        return cls.heads[model]

    @classmethod
    def usual_params(cls, model: str, ways: int, shots: int) -> dict[str, Any]:
        """A value for every parameter of `model`, where a study gives none."""
        return cls.from_params({"model": model}).params()

    @classmethod
    def idle_params(cls, params: Mapping[str, Any]) -> set[str]:
        """Those that have no effect beside the others."""
        head = cls.heads[params["model"]]
        reads_labels = head.reads_labels or params.get("refinement")
        idle = head.idle_params(params) | (set() if reads_labels else {"m"})
        return idle | {"mlm", "label_words_from"} if "m" in idle or not params["m"] else idle

    @property
    def layer_lr(self) -> float:
        """Of the head's layers."""
        return self.head_lr

    def params(self) -> dict[str, Any]:
        return {"model": self.model, **self.model_dump(exclude={"model", "head"}), **self.head}


class EpisodeParams(TrainingParams):
    label_words_from: Literal["support", "query"] = "support"


class EpisodeConfig(Config, EpisodeParams):
    """For new classes."""

    Common = EpisodeParams
    heads = FEW_SHOT_HEADS
    usual_models: ClassVar[list[str]] = ["vhaf", "proto-slwla"]
    frozen_share = 0.5  # as the papers freeze of BERT-base

    @classmethod
    def usual_params(cls, model: str, ways: int, shots: int) -> dict[str, Any]:
        """Its paper's, for episodes of this shape."""
        return cls.from_params({"model": model, **cls.head_class(model).paper_params(ways, shots)}).params()

    @classmethod
    def untrained_params(
        cls, encoder: str, depth: int, max_tokens: int = 100, *, refinement: bool = False
    ) -> dict[str, Any]:
        """The encoder as it came: a class is the mean of its examples, or the refinement's regression."""
        head = _REFINEMENT_ALONE if refinement else {"model": "prototypical"}
        return cls.from_params(_frozen(encoder, depth, max_tokens) | head).params()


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
    batch_rows: int = Field(16, ge=1, le=1024)
    context: int = Field(0, ge=0)  # tokens of a long text that are read together; 0 is a sentence
    polarity_weight: float = Field(0.0, ge=0)
    rarity_weight: float = Field(0.5, ge=0, le=1)
    mlm: str = Field(NO_MLM, min_length=1)
    ridge_penalty: float = Field(0.0, ge=0)  # 0 is fitted
    name_weight: float = Field(0.0, ge=0)  # 0 is fitted


class OwnConfig(OwnParams, Config):
    """For the user's own classes."""

    Common = OwnParams
    heads = HEADS
    usual_models: ClassVar[list[str]] = ["class-vectors", "class-vectors-tied"]
    frozen_share = 0
    warm_up = 20

    @classmethod
    def untrained_params(
        cls, encoder: str, depth: int, max_tokens: int, polarity_weight: float = 0
    ) -> dict[str, Any]:
        """For a model that makes no update."""
        head = {"model": "class-vectors", "averaging": 0, "polarity_weight": polarity_weight}
        return cls.from_params(_frozen(encoder, depth, max_tokens) | head).params()

    @classmethod
    def idle_params(cls, params: Mapping[str, Any]) -> set[str]:
        """Calibration sets the thresholds here, so a head's own have no effect."""
        head = cls.heads[params["model"]]
        unused = (
            ()
            if head.learns_classes
            else ("head_lr", "batch_rows", "polarity_weight", "rarity_weight", *head.threshold_params)
        )
        return super().idle_params(params).union(unused)

    @property
    def layer_lr(self) -> float:
        """`head_lr` suits class vectors, and is far too large for layers."""
        return self.lr


def _frozen(encoder: str, depth: int, max_tokens: int) -> dict[str, Any]:
    read = {"prefix": usual_prefix(encoder), "special_tokens": True, "max_tokens": max_tokens}
    return {"encoder": encoder, "frozen_layers": depth, **read}
