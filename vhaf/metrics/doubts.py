"""Which labels may be wrong, by the probabilities of models that did not train on their rows.

A row may have one of four slips: a class is missing, extra or in place of another, or a polarity is wrong.
Its doubt is how much likelier its labels are with a slip than without, summed over all slips.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vhaf.data.audit_sheets import Judgement, judgement_of
from vhaf.data.polarity import POLARITIES
from vhaf.data.rows import Rows
from vhaf.metrics.serving import left_out_answers
from vhaf.prediction.from_training import Fitted

_SUREST = 1e-4  # no probability is trusted to be nearer to 0 or 1
_LEAST_DOUBT = 3  # of a listed row; about three in four planted mistakes had more


class Doubt(NamedTuple):
    text: str
    present: Judgement
    proposed: Judgement  # with the likeliest slip undone
    reason: str


@dataclass(frozen=True)
class Slips:
    """The odds of each, times the chance that a slip of its kind would take just that form."""

    missing_RN: np.ndarray
    extra_RN: np.ndarray
    polarity_RN: np.ndarray
    labels_R: np.ndarray  # how many a row has

    @classmethod
    def of(cls, rows: Rows, scores_RN: np.ndarray, polarity_RN3: np.ndarray | None) -> "Slips":
        labels_RN, labels_R1 = rows.labels_RN, rows.labels_RN.sum(1, keepdims=True)
        odds_RN, polarity_RN = _odds(scores_RN), np.zeros(labels_RN.shape)
        if polarity_RN3 is not None:
            given_RN = np.take_along_axis(polarity_RN3, rows.polarity_RN[..., None].astype(int), -1)[..., 0]
            polarity_RN = (
                (rows.polarity_RN >= 0) / _odds(given_RN) / (len(POLARITIES) - 1) / labels_R1.clip(1)
            )
        # People add common classes by mistake more often than rare ones, of which a model also knows little.
        shares_N = labels_RN.sum(0) / labels_RN.sum()
        missing_RN = ~(labels_RN | rows.unknown_RN) * odds_RN / (labels_R1 + 1)
        return cls(missing_RN, labels_RN * shares_N / odds_RN, polarity_RN, labels_R1[:, 0])

    @property
    def doubt_R(self) -> np.ndarray:
        return self._by_kind(self.missing_RN.sum(1), self.extra_RN.sum(1), self.polarity_RN.sum(1)).sum(0)

    @property
    def likeliest_R(self) -> np.ndarray:
        """0 for a missing class, 1 for an extra one, 2 for both, and 3 for a polarity."""
        return self._by_kind(self.missing_RN.max(1), self.extra_RN.max(1), self.polarity_RN.max(1)).argmax(0)

    def _by_kind(self, missing_R: np.ndarray, extra_R: np.ndarray, polarity_R: np.ndarray) -> np.ndarray:
        replaced_R = missing_R * extra_R * (self.labels_R + 1) / self.labels_R.clip(1)
        return np.stack([missing_R, extra_R, replaced_R, polarity_R])


def _odds(probabilities: np.ndarray) -> np.ndarray:
    bounded = probabilities.astype(float).clip(_SUREST, 1 - _SUREST)
    return bounded / (1 - bounded)


def probabilities(fitted: Fitted) -> tuple[np.ndarray, np.ndarray | None]:
    """On its left-out rows: of each class, and of each class's polarities if it has learnt those."""
    raw_RN3 = fitted.left_out.polarity_RN3
    return left_out_answers(fitted).scores_RN, None if raw_RN3 is None else fitted.polarity(raw_RN3)


def doubts_about(rows: Rows, scores_RN: np.ndarray, polarity_RN3: np.ndarray | None) -> list[Doubt]:
    """The surest first."""
    slips = Slips.of(rows, scores_RN, polarity_RN3)
    doubt_R, likeliest_R = slips.doubt_R, slips.likeliest_R

    def polarity(row: int, column: int) -> str:
        """The likeliest but the one that it has."""
        if polarity_RN3 is None or not rows.polarities:
            return ""
        return POLARITIES[
            (polarity_RN3[row, column] - (np.arange(3) == rows.polarity_RN[row, column])).argmax()
        ]

    def doubt(row: int) -> Doubt:
        columns = [int(each[row].argmax()) for each in (slips.missing_RN, slips.extra_RN, slips.polarity_RN)]
        missing, extra, judged = (rows.classes[column] for column in columns)
        present = judgement_of(rows, row)
        added, kept = (
            {missing: polarity(row, columns[0])},
            {name: present[name] for name in present if name != extra},
        )
        proposed, reason = [
            (present | added, f"{missing} may be missing"),
            (kept, f"{extra} may not belong"),
            (kept | added, f"{extra} may stand for {missing}"),
            (present | {judged: polarity(row, columns[2])}, f"{judged} may be {polarity(row, columns[2])}"),
        ][likeliest_R[row]]
        return Doubt(rows.texts[row], present, dict(sorted(proposed.items())), reason)

    return [doubt(row) for row in np.argsort(-doubt_R, kind="stable") if doubt_R[row] >= _LEAST_DOUBT]
