"""Decides the classes that the model was fitted to."""

from dataclasses import dataclass

import numpy as np
import torch

from vhaf.encoder.encoded import EncodedTexts
from vhaf.models.features import token_features
from vhaf.own.fitted import Fitted
from vhaf.own.tagger import Tagger
from vhaf.prediction.decider import Verdicts
from vhaf.prediction.reader import TOKENIZER_LOCK, TextReader


@dataclass
class FittedDecider:
    tagger: Tagger
    fitted: Fitted
    classes: list[str]
    thresholds_N: np.ndarray

    def __post_init__(self) -> None:
        self.examples_N, self.keys_R = self.fitted.seen.counts_N, self.fitted.seen.keys_R
        self.reader = TextReader(self.tagger.encoder)

    def __call__(self, texts: list[str], explain: bool) -> Verdicts:
        with TOKENIZER_LOCK:
            states, kinds = self.tagger.encode(texts)
        scores_QN = self.fitted.calibration(self.tagger.evidence_of(states, kinds, texts))
        return Verdicts(scores_QN, [self._added(states, kinds, text) for text in texts if explain])

    @torch.no_grad()
    def _added(self, states: EncodedTexts, kinds: list[EncodedTexts], text: str) -> np.ndarray:
        """The head's logit, less its bias, is divided by attention. The regression divides exactly."""
        tagger, (head_weight, ridge_weight) = self.tagger, self.fitted.calibration.weights_2
        logits_1N, attention_1NT = tagger.head(states.tokens([[text]]))
        head_NT = ((logits_1N[0] - tagger.head.bias_N)[:, None] * attention_1NT[0]).cpu()
        ridge_TN = token_features(kinds, text, tagger.centres_VD) @ tagger.coefficients_FN[:-1].double()
        return head_weight * head_NT.numpy() + ridge_weight * ridge_TN.T.numpy()
