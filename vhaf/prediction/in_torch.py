"""A decider that PyTorch runs. Its `scores` are also what is exported."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.encoder.encoder import Encoder
from vhaf.models.features import by_length
from vhaf.prediction.decider import Classes, Verdicts

_AT_ONCE = {False: 32, True: 128}  # off and on a GPU


class TorchDecider(ABC):
    def __init__(self, encoder: Encoder, head: nn.Module, classes: Classes) -> None:
        self.modules = encoder, head
        self.encoder, self.reader, self.classes = encoder, encoder.reader, classes

    @abstractmethod
    def scores(self, states: Tokens, embeddings: Tokens) -> Tensor:
        """[Q, N] on the CPU."""

    @abstractmethod
    def added(self, states: EncodedTexts, embeddings: EncodedTexts, text: str) -> np.ndarray:
        """[N, T]."""

    @torch.no_grad()
    def __call__(self, texts: list[str], explain: bool) -> Verdicts:
        states, embeddings = self.encoder(texts), self.encoder.embed(texts)
        scores_QN = np.empty((len(texts), len(self.classes.names)))
        for rows in by_length(texts, _AT_ONCE[self.encoder.hardware.is_gpu]):
            part = [[texts[row] for row in rows]]
            scores_QN[rows] = self.scores(states.tokens(part), embeddings.tokens(part)).numpy()
        return Verdicts(scores_QN, [self.added(states, embeddings, text) for text in texts if explain])
