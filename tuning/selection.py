"""Chooses a search's winner from what its trials said about the validation data, and from nothing else.

It needs no Ray and no checkpoint, so `benchmarks/own_classes/replay.py` can run it on recorded trials.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import norm
from torch import Tensor

from vhaf.metrics.answers import Answers
from vhaf.metrics.estimates import Evaluation
from vhaf.metrics.serving import calibrated_answers
from vhaf.models.checkpoints import within
from vhaf.prediction.from_training import LeftOut
from vhaf.training.steps import objective_in

_FALSE_LEADS = 0.1  # the chance that any of the rivals replaces a model that is just as good


@dataclass(frozen=True)
class EpisodePredictions:
    """The scores of each validation episode. Every trial has the same episodes."""

    scores: Evaluation

    def beats(self, other: Self, objective: str, rivals: int) -> bool:
        return (self.scores.auc.mean, self.scores.f1.mean) > (other.scores.auc.mean, other.scores.f1.mean)


@dataclass(frozen=True)
class RowPredictions:
    """The evidence on each validation row, from a model that did not train on it."""

    left_out: LeftOut
    counts_N: np.ndarray  # of the training rows

    def beats(self, other: Self, objective: str, rivals: int) -> bool:
        """On the rows that both have, with a lead that is too large for the luck of one of the `rivals`.

        The lead is in the likelihood of the labels, since a mean over rare classes is too noisy to show one.
        The `objective` must agree.
        """
        keys_R = np.intersect1d(self.left_out.keys_R, other.left_out.keys_R)
        (answers, likelihood_R), (its_answers, its_R) = self._on(keys_R), other._on(keys_R)
        lead_R = likelihood_R - its_R
        if lead_R.mean() <= norm.isf(_FALSE_LEADS / rivals) * lead_R.std() / np.sqrt(len(lead_R)):
            return False
        return objective_in(answers.figures(""), objective) > objective_in(its_answers.figures(""), objective)

    def _on(self, keys_R: np.ndarray) -> tuple[Answers, np.ndarray]:
        """Calibrated on those rows alone, or the model that has fewer would fit them more closely."""
        left_out = self.left_out.where(self.left_out.positions(keys_R))
        answers = calibrated_answers(left_out, self.counts_N)
        weights_N = (1 + self.counts_N) ** -0.5  # between the mean over rows and the mean over classes
        return answers, (answers.log_likelihood_RN + left_out.polarity_gain_RN) @ weights_N


Predictions = EpisodePredictions | RowPredictions


@dataclass(frozen=True)
class Candidate:
    predictions: Any  # `Predictions`, of one kind in a search
    cost: float = 1  # of predicting with it


def select(candidates: Sequence[Candidate], objective: str, prediction_cost: float | None = None) -> int:
    """The winner's position. The most trusted candidate comes first, and stays until another beats it."""
    limit = max(prediction_cost or np.inf, min(each.cost for each in candidates))
    best, *rivals = (at for at, each in enumerate(candidates) if each.cost <= limit)
    for rival in rivals:
        if candidates[rival].predictions.beats(candidates[best].predictions, objective, len(rivals)):
            best = rival
    return best


def predictions_in(checkpoint: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The small part of a checkpoint that is stored apart, and outlives it."""
    return {name: each for name, each in checkpoint.items() if name.startswith(("left_out/", "seen/counts"))}


def predictions_from(tensors: Mapping[str, Tensor]) -> Predictions:
    arrays = {name: tensor.numpy() for name, tensor in within("left_out/", tensors).items()}
    if "keys_R" in arrays:
        return RowPredictions(LeftOut(**arrays), tensors["seen/counts_N"].numpy())
    return EpisodePredictions(Evaluation(**arrays))
