"""A ridge regression from a sentence to its classes, which corrects the head.

A view of a sentence is the mean or the maximum over its tokens, of their states or of their embeddings.
A maximum keeps one word's trace in a long sentence. The embeddings keep words such as "not" and "when",
which say little about a topic but may define a class. Q sentences, T tokens, V views, F features.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.attention import mean_pool

_POOLED_AT_ONCE = 64

Kind = TypeVar("Kind")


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


def _features(views_QVD: Tensor, centres_VD: Tensor) -> Tensor:
    """[Q, F]: a vector of length 1 in which the views count alike, and a constant for the intercept."""
    directions_QF = normalize(views_QVD - centres_VD, dim=-1).flatten(1)
    return pad(normalize(directions_QF).double(), (0, 1), value=1.0)


@dataclass(frozen=True)
class Regression:
    centres_VD: Tensor
    coefficients_FN: Tensor

    def __call__(self, views_QVD: Tensor) -> Tensor:
        return _features(views_QVD, self.centres_VD) @ self.coefficients_FN.double()

    def kinds(self, states: Kind, embeddings: Kind) -> list[Kind]:
        """Those that it reads."""
        return [states, embeddings] if len(self.centres_VD) > 2 else [embeddings]

    def added(self, kinds: Sequence[EncodedTexts], text: str) -> Tensor:
        """[N, T]: each token's part of a sentence's values."""
        parts = []
        for kind, centres_2D in zip(kinds, self.centres_VD.split(2), strict=True):
            tokens_TD = kind.tokens([[text]]).states_BITD[0, 0].cpu()
            holders_TD = (tokens_TD == tokens_TD.amax(0)).float()
            shares = 1 / len(tokens_TD), holders_TD / holders_TD.sum(0)
            for share, centre_D in zip(shares, centres_2D, strict=True):
                part_TD = share * (tokens_TD - centre_D)
                parts.append(part_TD / part_TD.sum(0).norm().clamp(min=1e-12))
        features_TF = torch.cat(parts, 1).double() / len(parts) ** 0.5
        return (features_TF @ self.coefficients_FN[:-1].double()).T


class WeightedRows(NamedTuple):
    views_RVD: Tensor
    targets_RN: Tensor
    weights_R: Tensor


class Ridge:
    """Fits a regression in the primal form, whose memory does not grow with the rows."""

    def __init__(self, batches: Iterable[WeightedRows], centres_VD: Tensor, penalty: float) -> None:
        gram_FF = penalty * torch.eye(centres_VD.numel() + 1, dtype=torch.float64)
        moments_FN = torch.zeros(())
        for rows in batches:
            features_RF = _features(rows.views_RVD, centres_VD)
            weighted_FR = features_RF.T * rows.weights_R
            gram_FF.addmm_(weighted_FR, features_RF)
            moments_FN = moments_FN + weighted_FR @ rows.targets_RN
        self._factor_FF = torch.linalg.cholesky(gram_FF)
        self.regression = Regression(centres_VD, torch.cholesky_solve(moments_FN, self._factor_FF))

    def left_out_errors(self, rows: WeightedRows) -> Tensor:
        """[R, N]: for rows that it was fitted to, the error of a fit to all the other rows."""
        features_FR = _features(rows.views_RVD, self.regression.centres_VD).T
        solved_FR = torch.linalg.solve_triangular(self._factor_FF, features_FR, upper=False)
        leverage_R = rows.weights_R * solved_FR.square().sum(0)
        return (rows.targets_RN - self.regression(rows.views_RVD)) / (1 - leverage_R)[:, None]
