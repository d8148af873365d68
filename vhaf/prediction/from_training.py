"""Decides the classes that a model was fitted to, from what training on them has left."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vhaf.data.polarity import NEGATIVE
from vhaf.data.rows import Rows
from vhaf.encoder.encoded import Tokens
from vhaf.models.checkpoints import under, within
from vhaf.models.class_vectors import VectorHead
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import Calibration, prior_logits, thresholds
from vhaf.prediction.decider import Classes
from vhaf.prediction.evidence import Evidence, TorchDecider
from vhaf.prediction.head_scores import NEUTRAL_SENTENCES, HeadProbability, Scorer, groups_of, shared_rows
from vhaf.prediction.polarity import PolarityCalibration
from vhaf.prediction.regression import Regression

_SURELY_ABSENT = np.array([-30, 0], np.float32)
_LEAST_PROBABILITY = 1e-3  # a few-shot head's softmax is often far surer than it should be


@dataclass(frozen=True)
class LeftOut:
    """Rows, known by their keys alone, with the evidence of a model that had not trained on them."""

    keys_R: np.ndarray
    labels_RN: np.ndarray
    evidence_RN2: np.ndarray
    # In a model that has learnt polarity: the true one, and the head's own probability of each.
    polarity_RN: np.ndarray | None = None
    polarity_RN3: np.ndarray | None = None

    @classmethod
    def of(cls, rows: Rows, evidence_RNE: np.ndarray) -> Self:
        """Where an unknown label may well hold, the model is taken to be right, at no gain or cost."""
        evidence_RN2, polarity_RN3 = np.split(evidence_RNE, [2], -1)
        is_open_RN = rows.unknown_RN & (prior_logits(evidence_RN2) > 0)
        evidence_RN2 = np.where(is_open_RN[..., None], _SURELY_ABSENT, evidence_RN2)
        polarity = (rows.polarity_RN, polarity_RN3.copy()) if polarity_RN3.size else ()
        return cls(rows.keys_R, rows.labels_RN, evidence_RN2, *polarity)

    def __add__(self, other: "LeftOut") -> "LeftOut":
        arrays = ((name, own) for name, own in vars(self).items() if own is not None)
        return LeftOut(**{name: np.concatenate([own, getattr(other, name)]) for name, own in arrays})

    def where(self, kept_R: np.ndarray) -> "LeftOut":
        return LeftOut(**{name: own[kept_R] for name, own in vars(self).items() if own is not None})

    def polarity_calibration(self, scores_RN: np.ndarray) -> PolarityCalibration:
        """For a model that gives these rows these calibrated scores."""
        if self.polarity_RN is None or self.polarity_RN3 is None:
            return PolarityCalibration()
        given_RN = (scores_RN >= thresholds(scores_RN)) & ~(self.labels_RN & (self.polarity_RN < 0))
        is_complaint_RN = self.polarity_RN == NEGATIVE
        return PolarityCalibration.fit(self.polarity_RN3, self.polarity_RN).leaning_for(
            self.polarity_RN3[given_RN], is_complaint_RN[given_RN], is_complaint_RN.sum()
        )

    @property
    def polarity_gain_RN(self) -> np.ndarray | float:
        """In log-likelihood, over a guess. It is bounded, so that one wrong label cannot outweigh many."""
        if self.polarity_RN is None or self.polarity_RN3 is None:
            return 0
        calibrated_RN3 = PolarityCalibration.fit(self.polarity_RN3, self.polarity_RN)(self.polarity_RN3)
        true_RN = np.take_along_axis(calibrated_RN3, self.polarity_RN[..., None].astype(int), -1)[..., 0]
        return np.log(3 * true_RN.clip(0.01)) * (self.polarity_RN >= 0)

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
class RowSummary:
    """What is taken from the training rows once, and is not trained."""

    regression: Regression
    usual_sentences: float  # in a row
    label_texts: list[str]
    support: Rows | None  # the rows that a few-shot head reads

    @torch.no_grad()
    def evidence(self, detector: Detector) -> Evidence:
        """With the detector's present weights. The head's value is a logit."""
        if isinstance(vectors := detector.head, VectorHead):

            def learnt(states: Tokens) -> tuple[Tensor, Tensor]:
                output = vectors.classify(vectors.vectors_ND, states)
                return output.scores_BQN[0].cpu(), output.attention_BQNT[0].cpu()

            return Evidence(learnt, self.regression, vectors.bias_N.detach().cpu())
        assert self.support
        rows, chosen = self.support, shared_rows(self.support)
        shared = [*(rows.texts[row] for row in chosen), *NEUTRAL_SENTENCES]
        encoded = detector.encoder([*rows.texts, *self.label_texts, *NEUTRAL_SENTENCES])
        has_log_odds = detector.head.needs_counterexamples
        scorer = Scorer(detector, encoded, groups_of(rows, self.label_texts), shared if has_log_odds else ())
        lacks_RN = ~np.pad(rows.labels_RN[chosen], ((0, len(NEUTRAL_SENTENCES)), (0, 0)))
        probability = HeadProbability(scorer.of_texts(encoded, shared)[lacks_RN], from_log_odds=has_log_odds)

        def few_shot(states: Tokens) -> tuple[Tensor, Tensor]:
            raw_QN, attention_QNT = scorer(states)
            p_QN = probability(raw_QN)
            return ((p_QN + _LEAST_PROBABILITY) / (1 - p_QN + _LEAST_PROBABILITY)).log(), attention_QNT

        return Evidence(few_shot, self.regression, np.log(_LEAST_PROBABILITY))

    def tensors(self) -> dict[str, Tensor]:
        found = {
            "ridge/centres": self.regression.centres_VD,
            "ridge/coefficients": self.regression.coefficients_FN,
            "ridge/sentences": torch.tensor(self.usual_sentences),
        }
        if rows := self.support:
            texts = json.dumps([rows.classes, rows.texts, self.label_texts]).encode()
            found["support/texts"] = torch.frombuffer(bytearray(texts), dtype=torch.uint8)
            found["support/labels"] = torch.from_numpy(rows.labels_RN)
        return found

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Self:
        ridge, label_texts, support = within("ridge/", tensors), [], None
        if stored := within("support/", tensors):
            classes, texts, label_texts = json.loads(stored["texts"].numpy().tobytes())
            support = Rows(classes, texts, stored["labels"].numpy())
        return cls(
            Regression(ridge["centres"], ridge["coefficients"]),
            float(ridge["sentences"]),
            label_texts,
            support,
        )


@dataclass(frozen=True)
class Fitted:
    """A checkpoint, and the one file of its model folder."""

    weights: Mapping[str, Tensor]
    summary: RowSummary
    calibration: Calibration
    seen: Seen
    left_out: LeftOut
    polarity: PolarityCalibration

    @classmethod
    def calibrated(
        cls, weights: Mapping[str, Tensor], summary: RowSummary, trained: Rows, left_out: LeftOut
    ) -> Self:
        seen = Seen(trained.keys_R, trained.labels_RN.sum(0))
        calibration = Calibration.fit(left_out.evidence_RN2, left_out.labels_RN, seen.counts_N)
        polarity = left_out.polarity_calibration(calibration(left_out.evidence_RN2))
        return cls(weights, summary, calibration, seen, left_out, polarity)

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Self:
        def arrays(prefix: str) -> dict[str, Any]:
            return {name: tensor.numpy() for name, tensor in within(prefix, tensors).items()}

        return cls(
            within("weights/", tensors),
            RowSummary.from_tensors(tensors),
            Calibration(**arrays("calibration/")),
            Seen(**arrays("seen/")),
            LeftOut(**arrays("left_out/")),
            PolarityCalibration(**arrays("polarity/")),
        )

    def tensors(self) -> dict[str, Tensor]:
        found = under("weights/", self.weights) | self.summary.tensors()
        for part in ("calibration", "seen", "left_out", "polarity"):
            arrays = asdict(getattr(self, part))
            found |= {
                f"{part}/{name}": torch.from_numpy(array)
                for name, array in arrays.items()
                if array is not None
            }
        return found

    @cached_property
    def left_out_scores_RN(self) -> np.ndarray:
        return self.calibration(self.left_out.evidence_RN2)

    @cached_property
    def thresholds_N(self) -> np.ndarray:
        return thresholds(self.left_out_scores_RN)

    def decider(self, detector: Detector, names: list[str]) -> TorchDecider:
        """`detector` gets the weights."""
        detector.load_trainable(self.weights)
        usual_N = np.full(len(names), self.summary.usual_sentences)
        keys_R = np.union1d(self.seen.keys_R, self.left_out.keys_R)
        classes = Classes(names, self.thresholds_N, self.seen.counts_N, usual_N, keys_R)
        parts = [(self.summary.evidence(detector), self.calibration)]
        return TorchDecider(detector, parts, classes, self.polarity)


def left_out_together(members: Sequence[Fitted]) -> np.ndarray:
    """[R, N]: their mean scores, on the rows that all have left out. Those come in one order."""
    shared = min(len(each.left_out.keys_R) for each in members)
    return np.mean([each.left_out_scores_RN[:shared] for each in members], 0)
