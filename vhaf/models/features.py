"""Sentences as vectors of fixed size, for a ridge regression.

A view of a sentence is the mean or the maximum over its tokens, of their states or of their embeddings.
A maximum keeps one word's trace in a long sentence. The embeddings keep words such as "not" and "when",
which say little about a topic but may define a class. Q sentences, T tokens, V views, F features.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.attention import mean_pool

_POOLED_AT_ONCE = 64


def by_length(texts: Sequence[str], size: int) -> Iterator[list[int]]:
    """Batches of positions. Neighbours in length waste the least on padding."""
    order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    return (order[start : start + size] for start in range(0, len(order), size))


def views_of(kinds: Sequence[Tokens]) -> Tensor:
    """[Q, V, D] on the CPU: two views for each kind of token vector."""
    pooled = []
    for tokens in kinds:
        real = tokens.states_BITD.masked_fill(~tokens.mask_BIT[..., None], -torch.inf)
        pooled += [mean_pool(tokens)[0], real[0].amax(1)]
    return torch.stack(pooled, 1).cpu()


def views(kinds: Sequence[EncodedTexts], texts: Sequence[str]) -> Tensor:
    parts = (texts[start : start + _POOLED_AT_ONCE] for start in range(0, len(texts), _POOLED_AT_ONCE))
    return torch.cat([views_of([kind.tokens([part]) for kind in kinds]) for part in parts])


def features(views_QVD: Tensor, centres_VD: Tensor) -> Tensor:
    """[Q, F]: a vector of length 1 in which the views count alike, and a constant for the intercept."""
    directions_QF = normalize(views_QVD - centres_VD, dim=-1).flatten(1)
    return pad(normalize(directions_QF).double(), (0, 1), value=1.0)


def token_features(kinds: Sequence[EncodedTexts], text: str, centres_VD: Tensor) -> Tensor:
    """[T, F - 1]: each token's part of a sentence's features."""
    parts = []
    for kind, centres_2D in zip(kinds, centres_VD.split(2), strict=True):
        tokens_TD = kind.tokens([[text]]).states_BITD[0, 0].cpu()
        holders_TD = (tokens_TD == tokens_TD.amax(0)).float()
        shares = 1 / len(tokens_TD), holders_TD / holders_TD.sum(0)
        for share, centre_D in zip(shares, centres_2D, strict=True):
            part_TD = share * (tokens_TD - centre_D)
            parts.append(part_TD / part_TD.sum(0).norm().clamp(min=1e-12))
    return torch.cat(parts, 1).double() / len(parts) ** 0.5
