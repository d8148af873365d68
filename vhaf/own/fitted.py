"""What training on the user's classes leaves: a checkpoint, and the one file of its model folder."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vhaf.data.rows import Rows
from vhaf.own.calibration import Calibration, prior_logits, thresholds
from vhaf.own.tagger import Tagger
from vhaf.scoring.answers import Answers
from vhaf.training.optimisation import under, within

_SURELY_ABSENT = np.array([-30, 0], np.float32)


@dataclass(frozen=True)
class LeftOut:
    """Rows, known by their keys alone, with the evidence of a model that had not trained on them."""

    keys_R: np.ndarray
    labels_RN: np.ndarray
    evidence_RN2: np.ndarray

    @classmethod
    def of(cls, rows: Rows, evidence_RN2: np.ndarray) -> Self:
        """Where an unknown label may well hold, the model is taken to be right, at no gain or cost."""
        is_open_RN = rows.unknown_RN & (prior_logits(evidence_RN2) > 0)
        return cls(rows.keys_R, rows.labels_RN, np.where(is_open_RN[..., None], _SURELY_ABSENT, evidence_RN2))

    def __add__(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(
            **{name: np.concatenate([own, getattr(other, name)]) for name, own in vars(self).items()}
        )

    def positions(self, keys_Q: np.ndarray) -> np.ndarray:
        """[Q]: where each key stands, or -1."""
        position = {key: row for row, key in enumerate(self.keys_R.tolist())}
        return np.array([position.get(key, -1) for key in keys_Q.tolist()], int)


@dataclass(frozen=True)
class Seen:
    """The training rows."""

    keys_R: np.ndarray
    counts_N: np.ndarray


@dataclass(frozen=True)
class Fitted:
    weights: Mapping[str, Tensor]
    ridge: Mapping[str, Tensor]
    calibration: Calibration
    seen: Seen
    left_out: LeftOut

    @classmethod
    def calibrated(
        cls, weights: Mapping[str, Tensor], ridge: Mapping[str, Tensor], trained: Rows, left_out: LeftOut
    ) -> Self:
        seen = Seen(trained.keys_R, trained.labels_RN.sum(0))
        calibration = Calibration.fit(left_out.evidence_RN2, left_out.labels_RN, seen.counts_N)
        return cls(weights, ridge, calibration, seen, left_out)

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Self:
        def arrays(prefix: str) -> dict[str, Any]:
            return {name: tensor.numpy() for name, tensor in within(prefix, tensors).items()}

        return cls(
            within("weights/", tensors),
            within("ridge/", tensors),
            Calibration(**arrays("calibration/")),
            Seen(**arrays("seen/")),
            LeftOut(**arrays("left_out/")),
        )

    def tensors(self) -> dict[str, Tensor]:
        found = under("weights/", self.weights) | under("ridge/", self.ridge)
        for part in ("calibration", "seen", "left_out"):
            arrays = asdict(getattr(self, part))
            found |= {f"{part}/{name}": torch.from_numpy(array) for name, array in arrays.items()}
        return found

    def load_into(self, tagger: Tagger) -> Tagger:
        tagger.load_trainable(self.weights)
        tagger.load_ridge(self.ridge)
        return tagger

    @cached_property
    def thresholds_N(self) -> np.ndarray:
        return self.thresholds_for()

    def thresholds_for(self, precision: float | None = None, recall: float | None = None) -> np.ndarray:
        return thresholds(self.calibration(self.left_out.evidence_RN2), precision=precision, recall=recall)

    def answers(self, rows: LeftOut) -> Answers:
        scores_RN = self.calibration(rows.evidence_RN2)
        return Answers(scores_RN, scores_RN >= self.thresholds_N, rows.labels_RN)
