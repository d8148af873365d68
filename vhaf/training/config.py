"""One configuration: everything that decides what a training run computes, data and seed aside."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from vhaf.errors import InputError
from vhaf.settings import Settings, unknown

BERT_BASE = "google-bert/bert-base-uncased"
MAX_LABEL_WORDS = 10


def usual_prefix(encoder: str) -> str:
    """E5 was trained with one, and its authors give "query: " for all but retrieval."""
    return "query: " if re.search(r"(^|[/-])e5-(small|base|large)(?!.*instruct)", encoder.lower()) else ""


class TrainingParams(Settings):
    """The parameters of every model in every task. Defaults are those that the papers share."""

    encoder: str = Field(BERT_BASE, min_length=1)
    prefix: str = ""  # that the encoder expects before each text
    frozen_layers: int = Field(6, ge=0)
    frozen_dropout: bool = False
    special_tokens: bool = False
    max_tokens: int = Field(100, ge=4)
    lr: float = Field(1e-5, gt=0)
    head_lr: float = Field(1e-5, gt=0)
    schedule: Literal["constant", "linear"] = "constant"
    averaging: int = Field(0, ge=0)
    weight_decay: float = Field(0.0, ge=0)
    episodes_per_update: int = Field(1, ge=1)
    patience: int = Field(0, ge=0)
    m: int = Field(0, ge=0, le=MAX_LABEL_WORDS)
    mlm: str = Field(BERT_BASE, min_length=1)


class Configuration(TrainingParams):
    """A model and its parameters. Each task has a subclass, which says what there is to choose from."""

    Common: ClassVar[type[TrainingParams]]
    heads: ClassVar[Mapping[str, Any]]  # by model; each has `Params` and `threshold_params`
    frozen_share: ClassVar[float]  # of the encoder's layers, where a study does not say

    model: str
    head: dict[str, Any]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Build from the flat form that studies, records and MLflow use."""
        if (model := str(params.get("model"))) not in cls.heads:
            raise InputError(unknown("model", model, cls.heads))
        own_params, shared = cls.heads[model].Params, {"model", *cls.Common.names()}
        allowed = [*own_params.names(), *cls.Common.names(), "model"]
        if strangers := [name for name in params if name not in allowed]:
            raise InputError(unknown("key", strangers[0], allowed))
        own = {name: value for name, value in params.items() if name not in shared}
        head = own_params.parse(own).model_dump()
        return cls.parse({name: params[name] for name in shared & params.keys()} | {"head": head})

    @classmethod
    def usual_params(cls, model: str, ways: int, shots: int) -> dict[str, Any]:
        """A value for every parameter of `model`, where a study gives none."""
        return cls.from_params({"model": model}).params()

    def params(self) -> dict[str, Any]:
        return {"model": self.model, **self.model_dump(exclude={"model", "head"}), **self.head}
