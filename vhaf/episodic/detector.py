"""An encoder, a head and the label texts: the one path from episodes to scores."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from vhaf.augmentation.candidates import CandidateFinder, computing
from vhaf.augmentation.labels import LabelWriter
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, SupportSet
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.encoded import EncodedTexts
from vhaf.encoder.source import ModelSource
from vhaf.episodic.config import Config
from vhaf.models.head import Head, Output, Support
from vhaf.training.trainable import EncoderWithHead


class Detector(EncoderWithHead):
    config: Config

    def __init__(
        self,
        config: Config,
        sources: Mapping[str, ModelSource],
        hardware: Hardware,
        *,
        seed: int = 0,
        cache: EncoderCache | None = None,
        find_candidates: CandidateFinder | None = None,
    ) -> None:
        """`sources` holds the files of the "encoder" and, with m > 0, of the "mlm"."""
        super().__init__(config, sources["encoder"], hardware, cache)
        mlm = sources["mlm"] if config.m else None
        find = find_candidates or (computing(mlm, hardware) if mlm else None)
        self.label_writer = LabelWriter(config.m, config.label_words_from, mlm, find)
        self.head = cast(Head[Any], self._new_head(seed))
        self.eval()

    def forward(
        self, episodes: Sequence[Episode], corpus: Corpus | None = None, batch_size: int = 1
    ) -> Iterator[tuple[Output, Tensor]]:
        """The output and the true labels for each batch of episodes. Each sentence is encoded once."""
        label_texts = self.label_writer([episode.support for episode in episodes], corpus)
        sentences = (chain(episode.support.texts, episode.queries) for episode in episodes)
        encoded = self.encoder(chain(*sentences, *label_texts))
        for start in range(0, len(episodes), batch_size):
            batch = episodes[start : start + batch_size]
            support = self.support_states(
                encoded, [episode.support for episode in batch], label_texts[start : start + batch_size]
            )
            output = self.head(support, encoded.tokens([episode.queries for episode in batch]))
            yield output, self._stack([episode.labels_QN for episode in batch])

    def support_states(
        self, encoded: EncodedTexts, supports: Sequence[SupportSet], label_texts: Sequence[Sequence[str]]
    ) -> Support:
        return Support(
            encoded.tokens([support.texts for support in supports]),
            self._stack([support.assignment_S for support in supports]),
            self._stack([support.labels_SN for support in supports]),
            encoded.tokens(label_texts),
        )

    def _stack(self, arrays: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.hardware.device, non_blocking=True)
