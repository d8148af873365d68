"""What a classifier is made of: deciders, each for some of its classes."""

from typing import NamedTuple, Protocol

import numpy as np

from vhaf.prediction.reader import TextReader


class Verdicts(NamedTuple):
    scores_QN: np.ndarray
    added: list[np.ndarray]  # if asked for, [N, T] for each text: what each token added to each class


class Decider(Protocol):
    classes: list[str]
    thresholds_N: np.ndarray  # on the scores
    examples_N: np.ndarray  # that it has learnt from
    keys_R: np.ndarray  # of the sentences that it has learnt from
    reader: TextReader

    def __call__(self, texts: list[str], explain: bool) -> Verdicts: ...
