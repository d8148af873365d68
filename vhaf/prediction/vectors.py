"""Sentences as vectors of fixed size, for the decision rule.

There are four views of a sentence: the mean and the maximum over its tokens, of their states and of their
embeddings. A maximum keeps one word's trace in a long sentence. The embeddings keep words such as "not" and
"when", which say little about a topic but may define a class.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from vhaf.encoder.encoded import EncodedTexts
from vhaf.prediction.network import Network


class View(NamedTuple):
    tokens_TD: Tensor
    shares_TD: Tensor  # in each dimension, they add up to 1

    @property
    def vector_D(self) -> Tensor:
        return (self.tokens_TD * self.shares_TD).sum(0)


def sentence_views(network: Network, encoded: EncodedTexts, texts: list[str]) -> Iterator[list[View]]:
    for text, embeddings_TD in zip(texts, network.embed(texts), strict=True):
        states_TD = encoded.tokens([[text]]).states_BITD[0, 0]
        yield [
            pool(tokens_TD.cpu()) for tokens_TD in (states_TD, embeddings_TD) for pool in (_mean, _maximum)
        ]


def sentence_vectors(network: Network, encoded: EncodedTexts, texts: list[str]) -> list[Tensor]:
    """[Q, D] for each view."""
    vectors = ([view.vector_D for view in views] for views in sentence_views(network, encoded, texts))
    return [torch.stack(column) for column in zip(*vectors, strict=True)]


def _mean(tokens_TD: Tensor) -> View:
    return View(tokens_TD, torch.full_like(tokens_TD, 1 / len(tokens_TD)))


def _maximum(tokens_TD: Tensor) -> View:
    holders_TD = (tokens_TD == tokens_TD.amax(0)).float()
    return View(tokens_TD, holders_TD / holders_TD.sum(0))
