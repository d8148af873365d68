"""Whether a candidate answers better than the alias's holder, as both are served, on rows new to both."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import vhaf
from vhaf.data.cells import folded
from vhaf.data.corpus import Corpus
from vhaf.data.notes import quoted, some
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.metrics.answers import Answers, answers_of, has_learnt_from
from vhaf.metrics.estimates import Estimate
from vhaf.metrics.serving import few_shot_answers, left_out_answers
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.model_folder import read_fitted

FEWEST_ROWS = 10
_SUPPORT_SETS = 3  # so that one lucky draw decides nothing

Labelled = list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Verdict:
    passes: bool
    reason: str
    figures: dict[str, float] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)


def decide(gains: dict[str, Estimate]) -> tuple[bool, str]:
    """Better is clearly better on one measure, and not clearly worse on the other."""
    if worse := [name for name, gain in gains.items() if gain.mean + gain.margin < 0]:
        return False, f"it is worse in {' and '.join(worse)}"
    if better := [name for name, gain in gains.items() if gain.mean - gain.margin > 0]:
        return True, f"it is better in {' and '.join(better)}"
    return False, "it cannot be told apart from the holder"


def _judged(new: Answers, old: Answers, rows: str) -> Verdict:
    scores = {"macro-F1": (new.macro_f1, old.macro_f1), "micro-F1": (new.micro_f1, old.micro_f1)}
    gains, lines = new.gains_over(old), [f"On {len(new.labels_RN):,} {rows}, with 95% intervals:"]
    figures: dict[str, float] = {}
    for name, (mine, theirs) in scores.items():
        gain = gains[name]
        named = {
            "candidate": mine.mean,
            "holder": theirs.mean,
            "difference": gain.mean,
            "margin": gain.margin,
        }
        figures |= {f"{name.lower().replace('-', '_')}_{part}": value for part, value in named.items()}
        lines.append(
            f"  {name:3}  candidate {mine.mean:.4f}  holder {theirs.mean:.4f}  "
            f"difference {gain.mean:+.4f} ± {gain.margin:.4f}"
        )
    return Verdict(*decide(gains), figures, lines)


def compare_on_new_classes(candidate: Path, holder: Path, validation: Corpus) -> Verdict:
    """Both are given the same examples of the validation classes."""
    provenances = {
        "candidate": read_manifest(candidate).provenance,
        "holder": read_manifest(holder).provenance,
    }
    if not ((shape := provenances["candidate"].episode) and provenances["holder"].episode):
        raise InputError("the holder knows its own classes, and the candidate was trained on episodes")
    new, old = (
        few_shot_answers(vhaf.load(folder), validation, shape.shots, _SUPPORT_SETS)
        for folder in (candidate, holder)
    )
    verdict = _judged(new, old, f"validation rows, from {shape.shots} examples of each class")
    for role, provenance in provenances.items():
        trained = {name.casefold() for name in provenance.classes["train"]}
        if seen := [name for name in validation.classes if name.casefold() in trained]:
            reason = f"the {role} was trained on {len(seen)} of the validation classes, such as {seen[0]!r}"
            return replace(verdict, passes=False, reason=reason)
    return verdict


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
        """[R, N]. For a row that it has trained on, what it said when that row was left out."""
        own = Rows.of([(text, ()) for text in rows.texts], self.classifier.classes)
        is_new_R, chosen_RN = ~has_learnt_from(self.classifier, rows), np.zeros_like(own.labels_RN)
        chosen_RN[is_new_R] = answers_of(self.classifier, own.where(is_new_R)).chosen_RN
        if fitted := self._fitted:
            stored_R = fitted.left_out.positions(rows.keys_R[~is_new_R])
            chosen_RN[~is_new_R] = left_out_answers(fitted).chosen_RN[stored_R]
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
    verdict = _judged(new, old, f"{where} that neither had trained on")
    if not (are_new[0] & are_new[1])[is_fair_R].all():
        verdict.lines.append(
            "A model that was later refitted on a row answers as it did before; --data scores fresh rows"
        )
    if not given.file:
        verdict.lines.append("These rows also chose and calibrated the candidate, which favours it")
    return verdict
