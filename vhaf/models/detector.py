"""An encoder with a head, and the label texts that the head reads."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from vhaf.augmentation import labels
from vhaf.augmentation.candidates import CandidateFinder, computing
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, SupportSet
from vhaf.data.rows import Rows
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.encoded import EncodedTexts
from vhaf.encoder.encoder import TOKENIZER_LOCK, Encoder
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import ModelSource
from vhaf.errors import InputError
from vhaf.models.class_vectors import VectorHead
from vhaf.models.config import NO_MLM, Config, OwnConfig
from vhaf.models.head import Output, Support
from vhaf.models.refinement import refined


class Detector(nn.Module):
    def __init__(
        self,
        config: Config,
        sources: Mapping[str, ModelSource],
        hardware: Hardware,
        *,
        seed: int = 0,
        classes: int = 0,
        cache: EncoderCache | None = None,
        find_candidates: CandidateFinder | None = None,
    ) -> None:
        """`sources` holds the "encoder", and an "mlm" for label words. Class vectors need the `classes`."""
        super().__init__()
        self.config, self.hardware, self.seed = config, hardware, seed
        self.encoder = Encoder(load_encoder(sources["encoder"], hardware.device), config, hardware, cache)
        mlm = sources.get("mlm") if config.m else None
        find = find_candidates or (computing(mlm, hardware) if mlm else None)
        words_from = getattr(config, "label_words_from", "support")
        self.label_writer = labels.LabelWriter(0 if config.mlm == NO_MLM else config.m, words_from, mlm, find)
        method = config.heads[config.model]
        if config.head.get("refinement") and not method.refines_itself:
            method = refined(method)
        arguments = self.encoder.pretrained.width, method.Params.parse(config.head)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.head = method(*arguments, *[classes] * method.learns_classes).to(hardware.device)
        if isinstance(self.head, VectorHead) and isinstance(config, OwnConfig) and config.polarity_weight:
            self.head.learn_polarity()
        self.eval()

    def label_texts(self, rows: Rows, examples: Sequence[Sequence[str]]) -> list[str]:
        """Each class's name or description, and the m words that its `examples` vote for.

        Unlike the label writer it remembers no sentence, so the threads of a server may share it.
        """
        plain = labels.plain_labels(rows.classes, rows.descriptions)
        with TOKENIZER_LOCK:
            return labels.label_texts(plain, examples, self.config.m, self.label_writer.find)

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

    def trainable(self) -> dict[str, nn.Parameter]:
        """The weights that a checkpoint holds."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @torch.no_grad()
    def load_trainable(self, weights: Mapping[str, Tensor]) -> None:
        for name, weight in self.named_parameters():
            saved = weights[name].shape if name in weights else None
            if saved != (weight.shape if weight.requires_grad else None):
                raise InputError(f"the checkpoint does not fit its configuration: {name} differs")
            if weight.requires_grad:
                weight.copy_(weights[name])
