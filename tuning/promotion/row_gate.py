"""Whether a candidate that knows its classes is better than the holder, on rows that neither has learnt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import vhaf
from tuning.promotion.gate import Verdict, judged
from vhaf.data.cells import folded
from vhaf.data.notes import quoted, some
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.scoring.answers import Answers
from vhaf.scoring.classifiers import answers_of, has_learnt_from
from vhaf.storage.model_folder import read_fitted

FEWEST_ROWS = 10

Labelled = list[tuple[str, list[str]]]


class Served:
    """A registered version as it answers requests that bring no support set."""

    def __init__(
        self, folder: Path, support: dict[str, Any] | None, *, uses_stored_answers: bool = False
    ) -> None:
        """There are no stored answers for added classes, which are then left aside."""
        model = vhaf.load(folder)
        self._fitted = read_fitted(folder) if uses_stored_answers and model.classes else None
        self.classifier = (
            model.with_support(**support) if support and not self._fitted else model.classifier()
        )

    def has_stored(self, rows: Rows) -> np.ndarray:
        return (
            self._fitted.left_out.positions(rows.keys_R) >= 0 if self._fitted else np.zeros(len(rows), bool)
        )

    def chosen(self, rows: Rows) -> np.ndarray:
        """[R, N]. For a row that it has trained on, what its like said before it was refitted."""
        own = Rows.of([(text, ()) for text in rows.texts], self.classifier.classes)
        is_new_R, chosen_RN = ~has_learnt_from(self.classifier, rows), np.zeros_like(own.labels_RN)
        chosen_RN[is_new_R] = answers_of(self.classifier, own.where(is_new_R)).chosen_RN
        if fitted := self._fitted:
            stored_R = fitted.left_out.positions(rows.keys_R[~is_new_R])
            chosen_RN[~is_new_R] = fitted.answers(fitted.left_out).chosen_RN[stored_R]
        names = [[own.classes[n] for n in np.flatnonzero(each)] for each in chosen_RN]
        return Rows.of(list(zip(rows.texts, names, strict=True)), rows.classes).labels_RN


@dataclass(frozen=True)
class GateRows:
    labelled: Labelled
    file: str | None  # None for the validation rows of the candidate's search


def compare_on_rows(candidate: Served, holder: Served, given: GateRows) -> Verdict:
    """Over the classes that the rows have. One that only one side knows counts against the other."""
    sides = candidate, holder
    labelled = {folded(name) for _, names in given.labelled for name in names}
    if not given.file:
        kept = set(map(folded, candidate.classifier.classes))
        if lost := [quoted(name) for name in holder.classifier.classes if folded(name) not in kept]:
            raise InputError(
                f"it lacks the holder's classes {some(lost)}; give rows of all classes with --data"
            )
    classes = {folded(name): name for side in sides for name in side.classifier.classes}
    rows = Rows.of(given.labelled, [name for key, name in classes.items() if key in labelled])
    are_new = [~has_learnt_from(side.classifier, rows) for side in sides]
    usable = [new | side.has_stored(rows) for new, side in zip(are_new, sides, strict=True)]
    is_fair_R = usable[0] & usable[1]
    where = f"rows of {given.file}" if given.file else "validation rows"
    if is_fair_R.sum() < FEWEST_ROWS or not rows.labels_RN[is_fair_R].any():
        raise InputError(
            f"of {len(rows):,} {where}, {is_fair_R.sum():,} are new to both, and it takes {FEWEST_ROWS} "
            "with labels that they know; give fresh labelled rows with --data"
        )
    rows = rows.where(is_fair_R)
    new, old = (Answers(chosen, chosen, rows.labels_RN) for chosen in (side.chosen(rows) for side in sides))
    lines = [f"On {len(rows):,} {where} that neither had trained on, with 95% intervals:"]
    scores = {"macro-F1": (new.macro_f1, old.macro_f1), "micro-F1": (new.micro_f1, old.micro_f1)}
    verdict = judged(scores, new.gains_over(old), lines)
    if not (are_new[0] & are_new[1])[is_fair_R].all():
        verdict.lines.append(
            "A model that was later refitted on a row answers as it did before; --data scores fresh rows"
        )
    if not given.file:
        verdict.lines.append("These rows also chose and calibrated the candidate, which favours it")
    return verdict
