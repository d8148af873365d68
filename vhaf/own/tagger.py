"""An encoder, a head and a ridge regression: the one path from sentences to evidence for each class."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.compute.hardware import Hardware
from vhaf.data.rows import Rows
from vhaf.encoder.encoded import EncodedTexts
from vhaf.encoder.source import ModelSource
from vhaf.errors import DivergedError
from vhaf.models.attention import mean_pool
from vhaf.models.features import features, views
from vhaf.own.config import OwnConfig
from vhaf.own.heads import OwnHead
from vhaf.training.trainable import EncoderWithHead

_EXAMPLES = 8  # of a class, to start its vector from
_ENCODED_AT_ONCE, _READ_AT_ONCE = 512, 32
_RIDGE_ROWS_OF_STATES = 20_000  # encoding more would take longer than a trial


class Tagger(EncoderWithHead):
    """The evidence for a class is a pair: the head's logit, and the regression's value.

    The regression reads only what training cannot change, so it is fitted once and errs independently of
    the head: the token embeddings and, where every layer is frozen, the token states.
    """

    config: OwnConfig
    centres_VD: Tensor
    coefficients_FN: Tensor

    def __init__(
        self, config: OwnConfig, source: ModelSource, hardware: Hardware, classes: int, seed: int = 0
    ) -> None:
        super().__init__(config, source, hardware, None)  # augmented rows never recur, so nothing is cached
        self.head = cast(OwnHead, self._new_head(seed, classes))
        self._is_frozen = config.frozen_layers == self.encoder.pretrained.depth
        self.eval()

    @torch.no_grad()
    def start_head(self, rows: Rows, label_texts: Sequence[str]) -> None:
        labels_ND = mean_pool(self.encoder(label_texts).tokens([label_texts]))[0]
        by_class = [[rows.texts[row] for row in rows.examples(n, _EXAMPLES)] for n in range(len(labels_ND))]
        by_class = [texts or [name] for texts, name in zip(by_class, label_texts, strict=True)]
        encoded = self.encoder(text for texts in by_class for text in texts)
        tokens = [encoded.tokens([texts]) for texts in by_class]
        examples_ND = torch.stack(list(map(self.head.summarise, labels_ND, tokens)))
        centre_D = torch.cat([normalize(mean_pool(each)[0]) for each in tokens]).mean(0)
        self.head.start(labels_ND, examples_ND, centre_D)
        # The bias starts half-way between a class's own examples and the others', less 1 as most lack it.
        means_NN = torch.stack([self.head(each)[0].mean(0) for each in tokens])
        others_N = (means_NN.sum(0) - means_NN.diagonal()) / (len(means_NN) - 1)
        self.head.bias_N.sub_((means_NN.diagonal() + others_N) / 2 + 1)

    @torch.no_grad()
    def fit_ridge(self, rows: Rows, label_texts: Sequence[str]) -> None:
        """In the primal form, whose memory does not grow with the rows."""
        if self._is_frozen and len(rows) > _RIDGE_ROWS_OF_STATES:
            rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < _RIDGE_ROWS_OF_STATES)
        self.centres_VD = self._views(rows.texts[:: len(rows) // _ENCODED_AT_ONCE + 1]).mean(0)
        names_NF = features(self._views(label_texts), self.centres_VD)
        moments_FN = self.config.name_weight * names_NF.T
        gram_FF = moments_FN @ names_NF
        for start in range(0, len(rows), _ENCODED_AT_ONCE):
            part = slice(start, start + _ENCODED_AT_ONCE)
            features_RF = features(self._views(rows.texts[part]), self.centres_VD)
            gram_FF += features_RF.T @ features_RF
            moments_FN += features_RF.T @ torch.from_numpy(rows.labels_RN[part]).double()
        gram_FF.diagonal().add_(self.config.ridge_penalty)
        self.coefficients_FN = torch.cholesky_solve(moments_FN, torch.linalg.cholesky(gram_FF)).float()

    def ridge(self) -> dict[str, Tensor]:
        return {"centres": self.centres_VD, "coefficients": self.coefficients_FN}

    def load_ridge(self, tensors: Mapping[str, Tensor]) -> None:
        self.centres_VD, self.coefficients_FN = tensors["centres"], tensors["coefficients"]

    def forward(self, texts: Sequence[str]) -> Tensor:
        """[Q, N]: the head's logits."""
        return self.head(self.encoder(texts).tokens([texts]))[0]

    @torch.no_grad()
    def evidence(self, texts: Sequence[str]) -> np.ndarray:
        """[Q, N, 2]."""
        self.eval()
        parts = (texts[start : start + _ENCODED_AT_ONCE] for start in range(0, len(texts), _ENCODED_AT_ONCE))
        evidence_QN2 = np.concatenate([self.evidence_of(*self.encode(part), part) for part in parts])
        if not np.isfinite(evidence_QN2).all():
            raise DivergedError("the scores are not finite")
        return evidence_QN2

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> tuple[EncodedTexts, list[EncodedTexts]]:
        """The token states, and the kinds of token vector that the regression reads."""
        states, embeddings = self.encoder(texts), self.encoder.embed(texts)
        return states, [states, embeddings] if self._is_frozen else [embeddings]

    @torch.no_grad()
    def evidence_of(
        self, states: EncodedTexts, kinds: list[EncodedTexts], texts: Sequence[str]
    ) -> np.ndarray:
        values_QN = (features(views(kinds, texts), self.centres_VD) @ self.coefficients_FN.double()).float()
        logits_QN = torch.empty_like(values_QN)
        for rows in _by_length(texts):
            logits_QN[rows] = self.head(states.tokens([[texts[row] for row in rows]]))[0].cpu()
        return torch.stack([logits_QN, values_QN], -1).numpy()

    def _views(self, texts: Sequence[str]) -> Tensor:
        return views(self.encode(texts)[1] if self._is_frozen else [self.encoder.embed(texts)], texts)


def _by_length(texts: Sequence[str]) -> Iterator[list[int]]:
    """Neighbours in length waste the least on padding."""
    order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    return (order[start : start + _READ_AT_ONCE] for start in range(0, len(order), _READ_AT_ONCE))
