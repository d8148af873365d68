"""The methods, one per file, each a `Head` on token states."""

from typing import Any

from vhaf.errors import InputError
from vhaf.models.head import Head
from vhaf.models.proto_slwla import ProtoSLWLA
from vhaf.models.vhaf import VHAF
from vhaf.settings import unknown

HEADS: dict[str, type[Head[Any]]] = {"vhaf": VHAF, "proto-slwla": ProtoSLWLA}


def head_class(model: str) -> type[Head[Any]]:
    if model not in HEADS:
        raise InputError(unknown("model", model, HEADS))
    return HEADS[model]
