"""Decides the classes that the model was fitted to."""

import numpy as np
import torch
from torch import Tensor

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.features import token_features
from vhaf.own.fitted import Fitted
from vhaf.own.tagger import Tagger
from vhaf.prediction.decider import Classes
from vhaf.prediction.in_torch import TorchDecider


class FittedDecider(TorchDecider):
    def __init__(self, tagger: Tagger, fitted: Fitted, names: list[str], thresholds_N: np.ndarray) -> None:
        usual_N, seen = np.full(len(names), tagger.usual_sentences), fitted.seen
        super().__init__(
            tagger.encoder, tagger.head, Classes(names, thresholds_N, seen.counts_N, usual_N, seen.keys_R)
        )
        self.tagger, self.fitted = tagger, fitted
        self._weights_2, self._bias_N = map(
            torch.tensor, (fitted.calibration.weights_2, fitted.calibration.bias_N)
        )

    def scores(self, states: Tokens, embeddings: Tokens) -> Tensor:
        return (
            (self.tagger.weigh(states, embeddings).double() * self._weights_2).sum(-1) + self._bias_N
        ).sigmoid()

    def added(self, states: EncodedTexts, embeddings: EncodedTexts, text: str) -> np.ndarray:
        """The head's logit, less its bias, is divided by attention. The regression divides exactly."""
        tagger, (head_weight, ridge_weight) = self.tagger, self.fitted.calibration.weights_2
        logits_1N, attention_1NT = tagger.head(states.tokens([[text]]))
        head_NT = ((logits_1N[0] - tagger.head.bias_N)[:, None] * attention_1NT[0]).cpu()
        features_TF = token_features(tagger.kinds(states, embeddings), text, tagger.centres_VD)
        ridge_TN = features_TF @ tagger.coefficients_FN[:-1].double()
        return head_weight * head_NT.numpy() + ridge_weight * ridge_TN.T.numpy()
