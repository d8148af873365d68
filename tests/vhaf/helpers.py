"""Small pieces that the library's tests share."""

import socket
from functools import cache

import pytest
import torch

from vhaf.compute.hardware import Hardware
from vhaf.data.dataset import load_split
from vhaf.data.episodes import EpisodeSampler, EpisodeShape
from vhaf.encoder.source import resolve
from vhaf.models import FEW_SHOT_HEADS
from vhaf.models.config import EpisodeConfig
from vhaf.models.detector import Detector

CPU = Hardware(torch.device("cpu"), torch.float32)
CPU_BF16 = Hardware(torch.device("cpu"), torch.bfloat16)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SHAPE = EpisodeShape(ways=3, shots=2, queries=2)
SMALL_HEADS = {"vhaf": {"d1": 5, "d3": 7, "d4": 6}}
METHODS = {model: {"model": model} for model in FEW_SHOT_HEADS} | {
    "proto-awatt-fixed": {"model": "proto-awatt", "learned_threshold": False},
    "vhaf-fixed": {"model": "vhaf", "learned_threshold": False},
    **{f"{model}-refined": {"model": model, "refinement": True} for model in ("vhaf", "proto-slwla", "lpn")},
    "vhaf-points": {"model": "vhaf", "variational": False},
    **{f"vhaf-{kind}": {"model": "vhaf", "attention": kind} for kind in ("aspect", "instance", "none")},
}


@cache
def sample(split):
    return load_split("sample", split, SHAPE)


def sampler(split="train", seed=0, shape=SHAPE):
    return EpisodeSampler(sample(split), shape, split, seed)


def sentences(count):
    return sample("train").table["text"].to_pylist()[:count]


def build_detector(folder, params=(), *, hardware=CPU, **options):
    """A small detector whose encoder and masked language model are both `folder`."""
    params = {"model": "vhaf", "encoder": str(folder), "mlm": str(folder), "frozen_layers": 1, **dict(params)}
    config = EpisodeConfig.from_params(SMALL_HEADS.get(params["model"], {}) | params)
    source = resolve(str(folder))
    return Detector(config, {"encoder": source, "mlm": source}, hardware, **options)


def forbid_network(monkeypatch):
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("the network was used"))


def snapshot(named_tensors):
    return {name: tensor.detach().clone() for name, tensor in dict(named_tensors).items()}


def differing(first, second):
    """The names of the tensors that are not bit-identical."""
    assert first.keys() == second.keys()
    return {name for name in first if not torch.equal(first[name], second[name])}
