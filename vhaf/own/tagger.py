"""An encoder, a head and a ridge regression: the one path from sentences to evidence for each class."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.augmentation import labels
from vhaf.augmentation.candidates import CandidateFinder
from vhaf.compute.hardware import Hardware
from vhaf.data.rows import Rows
from vhaf.encoder.encoded import Tokens
from vhaf.encoder.source import ModelSource
from vhaf.errors import DivergedError
from vhaf.models.attention import mean_pool
from vhaf.models.features import by_length, features, views, views_of
from vhaf.own.calibration import prior_logits
from vhaf.own.config import OwnConfig
from vhaf.own.heads import OwnHead
from vhaf.training.trainable import EncoderWithHead

_EXAMPLES = 8  # of a class, to start its vector from
_VOTERS = 5  # for a class's label words, as in the papers' episodes
_ENCODED_AT_ONCE, _READ_AT_ONCE = 512, 32
_RIDGE_ROWS_OF_STATES = 20_000  # encoding more would take longer than a trial

Kind = TypeVar("Kind")


class Tagger(EncoderWithHead):
    """The evidence for a class is a pair: the head's logit, and the regression's value.

    The regression reads only what training cannot change, so it is fitted once and errs independently of
    the head: the token embeddings and, where every layer is frozen, the token states.
    """

    config: OwnConfig
    centres_VD: Tensor
    coefficients_FN: Tensor

    def __init__(
        self,
        config: OwnConfig,
        source: ModelSource,
        hardware: Hardware,
        classes: int,
        seed: int = 0,
        find_candidates: CandidateFinder | None = None,
    ) -> None:
        super().__init__(config, source, hardware, None)  # augmented rows never recur, so nothing is cached
        self.head = cast(OwnHead, self._new_head(seed, classes))
        self.seed, self._find_candidates = seed, find_candidates
        self._is_frozen = config.frozen_layers == self.encoder.pretrained.depth
        self.usual_sentences = 1.0  # of a training row
        self.eval()

    def units(self, text: str) -> list[str]:
        return self.encoder.reader.passages(text).units

    def label_texts(self, rows: Rows) -> list[str]:
        examples = [[rows.texts[row] for row in rows.examples(n, _VOTERS)] for n in range(len(rows.classes))]
        return labels.label_texts(
            labels.plain_labels(rows.classes, rows.descriptions),
            examples,
            self.config.m,
            self._find_candidates,
        )

    @torch.no_grad()
    def start_head(self, rows: Rows, label_texts: Sequence[str]) -> None:
        labels_ND = mean_pool(self.encoder(label_texts).tokens([label_texts]))[0]
        by_class = [
            [self._most_like(label_D, rows.texts[row]) for row in rows.examples(n, _EXAMPLES)]
            for n, label_D in enumerate(labels_ND)
        ]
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
        """In the primal form, whose memory does not grow with the rows. The head must have been started."""
        if self._is_frozen and len(rows) > _RIDGE_ROWS_OF_STATES:
            rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < _RIDGE_ROWS_OF_STATES)
        sample = rows.texts[:: len(rows) // _ENCODED_AT_ONCE + 1]
        self.centres_VD = self._views(sample).mean(0)
        self.usual_sentences = float(np.mean([len(self.units(text)) for text in sample]))
        names_NF = features(self._views(label_texts), self.centres_VD)
        moments_FN = self.config.name_weight * names_NF.T
        gram_FF = moments_FN @ names_NF
        for start in range(0, len(rows), _ENCODED_AT_ONCE):
            part = slice(start, start + _ENCODED_AT_ONCE)
            features_RF = features(self._views(rows.texts[part]), self.centres_VD)
            gram_FF += features_RF.T @ features_RF
            moments_FN += features_RF.T @ self._targets(
                rows.texts[part], rows.labels_RN[part], rows.unknown_RN[part]
            )
        gram_FF.diagonal().add_(self.config.ridge_penalty)
        self.coefficients_FN = torch.cholesky_solve(moments_FN, torch.linalg.cholesky(gram_FF)).float()

    def ridge(self) -> dict[str, Tensor]:
        return {
            "centres": self.centres_VD,
            "coefficients": self.coefficients_FN,
            "sentences": torch.tensor(self.usual_sentences),
        }

    def load_ridge(self, tensors: Mapping[str, Tensor]) -> None:
        self.centres_VD, self.coefficients_FN = tensors["centres"], tensors["coefficients"]
        self.usual_sentences = float(tensors["sentences"])

    def forward(self, rows: Sequence[Sequence[str]]) -> Tensor:
        """[Q, N]: the head's logits for rows that are given as units. A row has what any unit has."""
        units = [unit for row in rows for unit in row]
        logits_UN = self.head(self.encoder(units).tokens([units]))[0]
        if len(units) == len(rows):
            return logits_UN
        return torch.stack([own.amax(0) for own in logits_UN.split([len(row) for row in rows])])

    @torch.no_grad()
    def evidence(self, texts: Sequence[str]) -> np.ndarray:
        """[Q, N, 2]: for each class, that of the text's most telling unit."""
        self.eval()
        found = []
        for rows in self._in_groups(texts):
            units = [unit for row in rows for unit in row]
            states, embeddings = self.encoder(units), self.encoder.embed(units)
            evidence_UN2 = torch.empty(len(units), len(self.head.bias_N), 2)
            for some in by_length(units, _READ_AT_ONCE):
                part = [[units[at] for at in some]]
                evidence_UN2[some] = self.weigh(states.tokens(part), embeddings.tokens(part))
            for own in np.split(evidence_UN2.numpy(), np.cumsum([len(row) for row in rows])[:-1]):
                found.append(own[prior_logits(own).argmax(0), np.arange(own.shape[1])])
        if not np.isfinite(evidence_QN2 := np.stack(found)).all():
            raise DivergedError("the scores are not finite")
        return evidence_QN2

    def weigh(self, states: Tokens, embeddings: Tokens) -> Tensor:
        """[Q, N, 2] on the CPU, for one batch of units."""
        features_QF = features(views_of(self.kinds(states, embeddings)), self.centres_VD)
        return torch.stack(
            [self.head(states)[0].cpu(), (features_QF @ self.coefficients_FN.double()).float()], -1
        )

    def kinds(self, states: Kind, embeddings: Kind) -> list[Kind]:
        """Those that the regression reads."""
        return [states, embeddings] if self._is_frozen else [embeddings]

    def _in_groups(self, texts: Sequence[str]) -> Iterator[list[list[str]]]:
        """The texts' units, a bounded number at a time."""
        group, count = [], 0
        for text in texts:
            group.append(self.units(text))
            if (count := count + len(group[-1])) >= _ENCODED_AT_ONCE:
                yield group
                group, count = [], 0
        if group:
            yield group

    def _views(self, texts: Sequence[str]) -> Tensor:
        found = []
        for rows in self._in_groups(texts):
            units = [unit for row in rows for unit in row]
            kinds = [encode(units) for encode in self.kinds(self.encoder.forward, self.encoder.embed)]
            for own_UVD in views(kinds, units).split([len(row) for row in rows]):
                found.append(torch.stack([own_UVD.mean(0)[::2], own_UVD.amax(0)[1::2]], 1).flatten(0, 1))
        return torch.stack(found)

    def _most_like(self, label_D: Tensor, text: str) -> str:
        if len(units := self.units(text)) == 1:
            return units[0]
        return units[int((normalize(mean_pool(self.encoder(units).tokens([units]))[0]) @ label_D).argmax())]

    def _targets(self, texts: Sequence[str], labels_RN: np.ndarray, unknown_RN: np.ndarray) -> Tensor:
        """An unknown label is a half where the head suspects it, and else absent."""
        targets_RN = torch.from_numpy(labels_RN).double()
        open_rows = np.flatnonzero(unknown_RN.any(1))
        for start in range(0, len(open_rows), _READ_AT_ONCE):
            some = open_rows[start : start + _READ_AT_ONCE]
            is_suspected_RN = self([self.units(texts[row]) for row in some]).cpu() > 0
            targets_RN[some] += 0.5 * (is_suspected_RN & torch.from_numpy(unknown_RN[some]))
        return targets_RN
