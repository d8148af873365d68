"""The methods, one per file, each a `Head` on token states."""

from typing import Any

from vhaf.models.class_vectors import ClassVectors, TiedClassVectors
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
    "class-vectors": ClassVectors,
    "class-vectors-tied": TiedClassVectors,
}
FEW_SHOT_HEADS = {name: head for name, head in HEADS.items() if not head.learns_classes}
