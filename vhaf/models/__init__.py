"""The methods, one per file, each a `Head` on token states."""

from typing import Any

from vhaf.errors import InputError
from vhaf.models.graph import Graph
from vhaf.models.head import Head
from vhaf.models.ldf import LDF
from vhaf.models.lpn import LPN
from vhaf.models.matching import Matching
from vhaf.models.proto_awatt import ProtoAWATT
from vhaf.models.proto_hatt import ProtoHATT
from vhaf.models.proto_slw import ProtoSLW
from vhaf.models.proto_slwla import ProtoSLWLA
from vhaf.models.prototypical import Prototypical
from vhaf.models.relation import Relation
from vhaf.models.vhaf import VHAF
from vhaf.settings import unknown

HEADS: dict[str, type[Head[Any]]] = {
    "vhaf": VHAF,
    "proto-slwla": ProtoSLWLA,
    "matching": Matching,
    "prototypical": Prototypical,
    "relation": Relation,
    "graph": Graph,
    "proto-hatt": ProtoHATT,
    "proto-awatt": ProtoAWATT,
    "ldf": LDF,
    "lpn": LPN,
    "proto-slw": ProtoSLW,
}
MAIN_MODELS = ["vhaf", "proto-slwla"]  # those of a study that names none


def head_class(model: str) -> type[Head[Any]]:
    if model not in HEADS:
        raise InputError(unknown("model", model, HEADS))
    return HEADS[model]
