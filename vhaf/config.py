"""One configuration: everything that decides what a training run computes, data and seed aside."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from vhaf.errors import InputError
from vhaf.models import head_class
from vhaf.settings import Settings, unknown

BERT_BASE = "google-bert/bert-base-uncased"
MAX_LABEL_WORDS = 10


class CommonParams(Settings):
    """The parameters that every model has. Defaults are those that the papers share."""

    encoder: str = Field(BERT_BASE, min_length=1)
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
    label_words_from: Literal["support", "query"] = "support"


class Config(CommonParams):
    model: str
    head: dict[str, Any]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Build from the flat form that studies, records and MLflow use."""
        own_params = head_class(str(params.get("model"))).Params
        shared = {"model", *CommonParams.names()}
        allowed = [*own_params.names(), *CommonParams.names(), "model"]
        if strangers := [name for name in params if name not in allowed]:
            raise InputError(unknown("key", strangers[0], allowed))
        own = {name: value for name, value in params.items() if name not in shared}
        head = own_params.parse(own).model_dump()
        return cls.parse({name: params[name] for name in shared & params.keys()} | {"head": head})

    def params(self) -> dict[str, Any]:
        return {"model": self.model, **self.model_dump(exclude={"model", "head"}), **self.head}


def paper_params(model: str, ways: int, shots: int) -> dict[str, Any]:
    """A value for every parameter of `model`: its paper's, for episodes of this shape."""
    return Config.from_params({"model": model, **head_class(model).paper_params(ways, shots)}).params()
